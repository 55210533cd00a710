"""ImageNet networks under a trained head: the listed ones, and any other by its timm name."""

from functools import partial
from pathlib import Path

from models.classifier import Classifier
from models.technique import Demand, Lesson, Option, Technique


def _fit(backbone: str, technique: Technique, lesson: Lesson) -> Classifier:
    from models.transfer import fit_transfer

    return fit_transfer(backbone, technique, lesson)


def _check_weights(backbone: str, file: Path) -> None:
    from models.backbone import check_weights

    check_weights(backbone, file)


def load(folder: Path, backbone: str, classes: int) -> Classifier:
    from models.transfer import TransferClassifier

    return TransferClassifier(backbone, classes).restore(folder)


def transfer_technique(
    name: str, title: str, backbone: str, citation: str, *, by_default: bool = False
) -> Technique:
    return Technique(
        name=name,
        title=title,
        citation=citation,
        departures="The head is pool, dense 256, ReLU, dropout, output. Without +finetune the "
        "trunk is frozen, and without +augment its head sees each film once.",
        fit=partial(_fit, backbone),
        demand=Demand.FROZEN,
        offers=tuple(Option),
        backbones=(backbone,),
        check_weights=partial(_check_weights, backbone),
        by_default=by_default,
    )


def any_timm(backbone: str) -> Technique:
    return transfer_technique(f"timm:{backbone}", backbone, backbone, "timm, Wightman 2019")


TECHNIQUES = tuple(
    transfer_technique(name, title, backbone, citation, by_default=quick)
    for name, title, backbone, citation, quick in (
        ("resnet18", "ResNet-18", "resnet18.a1_in1k", "He et al. 2016", True),
        ("resnet50", "ResNet-50", "resnet50.a1_in1k", "He et al. 2016", False),
        ("densenet121", "DenseNet-121", "densenet121.ra_in1k", "Huang et al. 2017", True),
        ("densenet169", "DenseNet-169", "densenet169.tv_in1k", "Huang et al. 2017", False),
        ("mobilenetv3", "MobileNetV3", "mobilenetv3_large_100.ra_in1k", "Howard et al. 2019", True),
        ("vgg16", "VGG-16", "vgg16.tv_in1k", "Simonyan and Zisserman 2015", False),
    )
)
