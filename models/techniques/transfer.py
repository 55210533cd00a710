"""ImageNet networks, frozen, under a trained head."""

from functools import partial

from models.film import Films
from models.technique import Advance, Fitted, Lesson, Matrix, Technique


def _features(backbone: str, films: Films, advance: Advance) -> Matrix:
    from models.transfer import frozen_features

    return frozen_features(backbone, films, advance)


def _fit(backbone: str, lesson: Lesson) -> Fitted:
    from models.transfer import fit_head

    return fit_head(backbone, lesson)


TECHNIQUES = tuple(
    Technique(
        name=name,
        title=f"{title}, frozen, with a trained head",
        citation=citation,
        departures="Only the head is trained, without augmentation: pool, dense 256, dropout.",
        features=partial(_features, backbone),
        fit=partial(_fit, backbone),
        backbone=backbone,
    )
    for name, title, backbone, citation in (
        ("resnet18", "ResNet-18", "resnet18.a1_in1k", "He et al. 2016"),
        ("densenet121", "DenseNet-121", "densenet121.ra_in1k", "Huang et al. 2017"),
        ("mobilenetv3", "MobileNetV3", "mobilenetv3_large_100.ra_in1k", "Howard et al. 2019"),
    )
)
