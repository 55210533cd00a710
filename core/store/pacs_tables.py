"""Where the PACS is. Nothing that it answers is ever stored here."""

from sqlalchemy.orm import Mapped, mapped_column

from core.store.tables import Row


class PacsRow(Row):
    """There is at most one."""

    __tablename__ = "pacs"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    address: Mapped[str]
    authorization: Mapped[str]
    authority_pem: Mapped[str]
