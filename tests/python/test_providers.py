"""Which provider the command uses, and what it says about that."""

import bisect
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.makers.small import random_model, random_tokens, save_gguf, small_config
from tests.support import devices
from tests.support.paths import BUILD

ASK = ["--raw", "X", "--max-tokens", 4, "--json"]
LIST = ["--provider", "cuda,vulkan,cpu"]


@pytest.fixture
def broken_vulkan(tmp_path):
    (tmp_path / "driver.so").write_text("not a library")
    manifest = {"file_format_version": "1.0.0", "ICD": {"library_path": "./driver.so", "api_version": "1.3.0"}}
    (tmp_path / "driver.json").write_text(json.dumps(manifest))
    return {"VK_ICD_FILENAMES": tmp_path / "driver.json"}


@pytest.fixture
def falls_back(hearth, endless_model):
    def check(env, *reasons, options=()):
        result = hearth("run", endless_model, *ASK, *LIST, *options, env=env)
        assert (result.json["text"], result.json["provider"]) == ("YZXY", "cpu")
        [notice] = [line for line in result.stderr.splitlines() if "running on" in line]
        assert re.search(r"running on cpu; cuda is unavailable: .+; vulkan is unavailable: .", notice)
        assert all(reason in notice for reason in reasons)
        refusal = hearth("run", endless_model, *ASK, *LIST, *options, "--require-provider", env=env, expect=1).json
        assert refusal["error"]["code"] == "device"
        assert reasons[0] in refusal["error"]["message"]

    return check


def test_without_drivers(falls_back, tmp_path):
    for name in ("libcuda.so.1", "libvulkan.so.1"):
        (tmp_path / name).write_text("not a library")
    falls_back(
        {"LD_LIBRARY_PATH": tmp_path}, "its driver cannot be loaded" if (BUILD / "gpu" / "cuda").exists() else ""
    )


def test_a_library_that_is_no_driver(falls_back, tmp_path):
    devices.stand_in_folder()
    devices.vulkan()
    for name in ("libcuda.so.1", "libvulkan.so.1"):
        shutil.copy(BUILD / "libhearth.so", tmp_path / name)
    falls_back({"LD_LIBRARY_PATH": tmp_path}, "its driver lacks cu", "its loader lacks vkGetInstanceProcAddr")


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ("no-device", "finds no device"),
        ("broken", "cuInit failed: unknown error"),
        ("old", "has CUDA 10.2, and this build needs"),
        ("wrong", "failed its self-check"),
        ("memory=200000", "the model needs"),
        ("lost-after=0", "was lost"),
    ],
)
def test_broken_drivers(falls_back, broken_vulkan, setting, reason):
    devices.vulkan()
    falls_back(devices.cuda(setting) | broken_vulkan, reason, "no working Vulkan driver")


def test_a_vulkan_driver_without_its_hardware(hearth):
    devices.vulkan()
    driver = Path("/usr/share/vulkan/icd.d").glob("radeon_icd*.json")
    if Path("/dev/dri").exists() or not (driver := next(driver, None)):
        pytest.skip("it needs Mesa's Radeon driver and no card")
    listed = hearth("devices", env={"VK_ICD_FILENAMES": driver}).stdout
    assert "vulkan: unavailable; its driver finds no device" in listed


def test_a_driver_that_cannot_read_a_file_in_place_gets_copies(hearth, endless_model):
    options = ["--provider", "cuda", "--require-provider"]
    answer = hearth("run", endless_model, *ASK, *options, env=devices.cuda("integrated adoption-kills")).json
    assert (answer["text"], answer["placement"][0]["weight_bytes_in_place"]) == ("YZXY", 0)


def least_device_memory(hearth, model):
    def fits(size):
        options = ["--provider", "cuda", "--device-memory", size, "--json"]
        return not hearth("inspect", model, *options, env=devices.cuda("discrete")).json["fallbacks"]

    return 1024 * bisect.bisect_left(range(0, 1 << 22, 1024), True, lo=1, key=fits)


def test_a_cache_that_outgrows_the_device_goes_on_in_the_hosts_memory(hearth, tmp_path):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "num_key_value_heads": 1}
    config = small_config("llama", num_hidden_layers=1, max_position_embeddings=8192, **sizes)
    model, env = save_gguf(random_model(config), tmp_path / "narrow.gguf"), devices.cuda("discrete")
    score = ["score", model, "--tokens", ",".join(map(str, random_tokens(config, 4200))), "--activations", "f32"]
    on_device = [*score, "--provider", "cuda", "--device-memory", least_device_memory(hearth, model)]
    result = hearth(*on_device, "--logits", tmp_path / "got.npy", env=env)
    hearth(*score, "--provider", "cpu", "--logits", tmp_path / "wanted.npy")
    assert result.stderr.count("the rest lies in the host's memory") == 1
    np.testing.assert_allclose(np.load(tmp_path / "got.npy"), np.load(tmp_path / "wanted.npy"), atol=0.01)
    assert "leaves room for 4096 tokens" in hearth(*on_device, "--require-provider", env=env, expect=1).stderr


def test_a_draft_gets_only_what_the_main_model_leaves(hearth, tmp_path):
    model = save_gguf(random_model(small_config("llama")), tmp_path / "model.gguf")
    ask = ["run", model, *ASK, "--draft", model, "--provider", "cuda"]
    tight = hearth(*ask, env=devices.cuda("memory=6500000"))
    assert tight.json["provider"] == "cuda"
    assert "the draft model: running on cpu; cuda is unavailable: the model needs" in tight.stderr
    roomy = hearth(*ask, "--require-provider", env=devices.cuda("memory=60000000"))
    assert roomy.stderr.count("running on cuda") == 2


def test_too_little_memory_on_either(falls_back):
    env = devices.cuda() | devices.vulkan()
    falls_back(env, "and may use 1.0 KiB", options=["--device-memory", "1KiB"])


def test_a_device_that_is_lost_while_loading_leaves_the_model_to_the_cpu(hearth, endless_model):
    ask = ["run", endless_model, *ASK, "--provider", "cuda"]
    result = hearth(*ask, env=devices.cuda("lost-after=9"))
    assert (result.json["text"], result.json["provider"]) == ("YZXY", "cpu")
    assert "running on cpu; cuda is unavailable: Stand-in 0 was lost" in result.stderr
    assert "self-check" not in result.stderr


def test_the_list_is_followed_in_order(hearth, endless_model):
    both = devices.cuda() | devices.vulkan()
    for providers, chosen in [("cuda,vulkan", "cuda"), ("vulkan,cuda", "vulkan"), ("cpu,cuda", "cpu"), ("auto", "cpu")]:
        described = hearth("inspect", endless_model, "--provider", providers, "--json", env=both).json
        assert described["placement"][0]["provider"] == chosen
        assert described["placement"][0]["nodes"] == described["nodes"]["optimised"]
        assert described["fallbacks"] == []
    described = hearth("inspect", endless_model, "--provider", "cuda:7,ort:qnn,cuda:0", "--json", env=both).json
    assert [fallback["provider"] for fallback in described["fallbacks"]] == ["cuda:7", "ort:qnn"]
    assert described["placement"][0]["provider"] == "cuda"
    assert "no provider" in hearth("inspect", endless_model, "--provider", "cuda:x", expect=2).stderr


@pytest.mark.skipif(devices.IS_REAL, reason="it names the stand-ins")
def test_devices(hearth):
    env = devices.cuda() | devices.vulkan()
    listed = {item["name"]: item for item in hearth("devices", "--json", env=env).json["providers"]}
    assert (listed["cuda"]["kind"], listed["cuda"]["free_memory"]) == ("discrete", 4 << 30)
    assert (listed["vulkan"]["available"], listed["vulkan"]["kind"]) == (True, "software")
    assert "cuda: available; Stand-in 0 (discrete, 4.0 GiB free)" in hearth("devices", env=env).stdout
    assert "cuda: unavailable; its driver finds no device" in hearth("devices", env=devices.cuda("no-device")).stdout


@pytest.mark.parametrize(("setting", "in_place"), [("discrete", False), ("integrated", True)])
def test_shared_memory_is_used_in_place(hearth, endless_model, setting, in_place):
    result = hearth("run", endless_model, *ASK, "--provider", "cuda", "--stats", env=devices.cuda(setting))
    [share] = result.json["placement"]
    assert result.json["text"] == "YZXY"
    assert (share["weight_bytes_in_place"] > 20 * share["weight_bytes_copied"]) == in_place
    assert (share["bytes_copied"] == share["submissions"] * 64 * 8) == in_place  # the pages' addresses alone
    assert re.search(r"weights: .* in place, .* copied \| since loading: .* copied, \d+ submissions", result.stderr)


def test_a_cpu_run_loads_no_driver(hearth, endless_model):
    loaded = hearth("run", endless_model, *ASK, env={"LD_DEBUG": "files"}).stderr
    assert "libc.so" in loaded
    assert not re.search("libcuda|libvulkan", loaded)


def test_the_cuda_kernels_compile_without_spilling(tmp_path):
    """For the oldest GPU that the build serves, in the variant that needs the most registers."""
    devices.stand_in_folder()
    nvcc = re.search(r"HEARTH_NVCC:FILEPATH=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    kernels = sorted((BUILD / "gpu" / "cuda").glob("*.ptx"))
    assert len(kernels) >= 12
    for kernel in kernels:
        text = kernel.read_text()
        variant = {"few": 13, "many": 13, "attention": 3}.get(kernel.stem, 1)
        (tmp_path / kernel.name).write_text(text.replace("0x7A21A700", f"0x{variant:08X}"))
        target = re.search(r"\.target (\w+)", text)[1]
        command = [nvcc, "-cubin", f"-arch={target}", "-Xptxas=-v", kernel.name]
        report = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stderr
        assert "0 bytes stack frame, 0 bytes spill stores" in report, kernel.name
