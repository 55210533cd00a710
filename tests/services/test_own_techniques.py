import io
import json
import pickle
import subprocess
import sys

import pytest
import timm
import torch
from safetensors.torch import save, save_file

from core.errors import ChestrankError
from core.upload import Upload
from models.backbone import check_weights, pretrained_features
from models.catalogue import base_named, technique_named
from models.vendor.description import described
from services import own_techniques as own
from services.roles import Account, NotAllowedError, Role
from tests.conftest import ROOT
from tests.vendor_models import FACTS, onnx_model

ADMIN, EXPERT = Account(1, "Test admin", Role.ADMIN), Account(2, "Test expert", Role.EXPERT)
ONNX = Upload("model.onnx", onnx_model().SerializeToString())
TINY = "test_resnet.r160_in1k"


def test_the_commands_add_list_and_remove_an_onnx_model(chestrank, tmp_path):
    (file := tmp_path / "model.onnx").write_bytes(ONNX.data)
    (toml := tmp_path / "model.toml").write_text(
        "\n".join(f"{key} = {json.dumps(value)}" for key, value in FACTS.items())
    )
    assert chestrank.json("add-technique", "Acme", file, "--description", toml) == {"added": "acme"}
    listed = chestrank.json("techniques")["techniques"][-1]
    assert (listed["name"], listed["inputs"]) == ("acme", ["X-ray"])
    assert technique_named("ACME").form.name == "32x32-displayed"
    assert chestrank.json("remove-technique", "acme") == {"removed": "acme"}
    assert not own.list_techniques(ADMIN)[0]


def test_own_weights_are_the_ones_that_training_starts_from():
    weights = timm.create_model(TINY, num_classes=14).state_dict()
    own.add_weights(ADMIN, "mine", Upload("w", save(weights)), f"timm:{TINY}")
    technique = technique_named("mine+finetune")
    loaded = pretrained_features(TINY, technique.weights).state_dict()
    assert torch.equal(loaded["layer4.0.conv1.weight"], weights["layer4.0.conv1.weight"])
    assert technique.name == "mine+finetune" and not technique.by_default
    with pytest.raises(ChestrankError, match="mine already"):
        own.add_onnx(ADMIN, "mine", ONNX, described(FACTS))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda w: w.pop("layer2.0.bn1.running_var"), "lack layer2.0.bn1.running_var"),
        (lambda w: w.update({"layer2.1.conv1.weight": torch.ones(1)}), "also hold layer2.1"),
        (lambda w: w.update({"bn1.weight": torch.ones(5)}), "do not fit"),
        (lambda w: w["bn1.weight"].fill_(torch.nan), "damaged"),
    ],
)
def test_another_networks_weights_are_refused(tmp_path, change, cause):
    change(weights := timm.create_model(TINY).state_dict())
    save_file(weights, file := tmp_path / "w.safetensors")
    with pytest.raises(ChestrankError, match=cause):
        check_weights(TINY, file)


@pytest.mark.parametrize("base", ["resnet18", "resnet3d-18", "bemd-3dcnn-small"])
def test_each_family_checks_its_weights(tmp_path, base):
    save_file({"other": torch.ones(1)}, file := tmp_path / "w.safetensors")
    with pytest.raises(ChestrankError, match="for another network"):
        base_named(base).check_weights(file)


def test_refusals_name_the_cause_and_leave_nothing(home):
    torch.save({"weight": torch.ones(1)}, zipped := io.BytesIO())
    for data in zipped.getvalue(), pickle.dumps([1]), pickle.dumps([1], 2):
        with pytest.raises(ChestrankError, match="is a pickle"):
            own.add_weights(ADMIN, "mine", Upload("w.safetensors", data), "resnet18")
    with pytest.raises(ChestrankError, match="not a whole ONNX"):
        own.add_onnx(ADMIN, "mine", Upload("cut.onnx", ONNX.data[:99]), described(FACTS))
    for name, base, cause in (
        ("../up", "resnet18", "letters, digits"),
        ("resnet50", "resnet18", "already"),
        ("mine", "dwt-hu-svm", "starts from no weights"),
        ("mine", "resnet", "no technique 'resnet'"),
    ):
        with pytest.raises(ChestrankError, match=cause):
            own.add_weights(ADMIN, name, ONNX, base)
    with pytest.raises(ChestrankError, match="was added"):
        own.remove_technique(ADMIN, "resnet18")
    assert not [*home.glob("techniques/*"), *home.glob("scratch/*")]


def test_only_the_admin_may():
    for operation in (
        lambda: own.list_techniques(EXPERT),
        lambda: own.add_onnx(EXPERT, "mine", ONNX, described(FACTS)),
        lambda: own.add_weights(EXPERT, "mine", ONNX, "resnet18"),
        lambda: own.remove_technique(EXPERT, "mine"),
    ):
        with pytest.raises(NotAllowedError):
            operation()


def test_the_service_loads_no_runtime():
    code = "import sys, services.own_techniques as s; s.all_techniques(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"torch", "sklearn", "onnx", "onnxruntime"} & set(loaded)
