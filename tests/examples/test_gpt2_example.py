import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from support.layout import PACKAGES, PROGRAMS, ROOT

GENERATE = [sys.executable, ROOT / "examples/gpt2/generate.py"]
BUILT = ["--package", PACKAGES / "gpt2.cwk"]


def run(*command, device="cpu"):
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
    return subprocess.run(command, env=os.environ | hidden, text=True, capture_output=True)


def output_of(*command, device="cpu"):
    result = run(*command, device=device)
    assert result.returncode == 0, result.stderr
    return result.stdout


def assert_refused(result, message):
    assert (result.returncode, result.stdout) == (1, "")
    assert re.match(f"error: .*{message}", result.stderr)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A random model, whose words are w0, w1 and so on."""
    import tokenizers
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("gpt2") / "petit modèle"
    config = transformers.GPT2Config(
        vocab_size=1100, n_positions=140, n_embd=128, n_head=2, n_inner=1000, n_layer=2, initializer_range=0.2
    )
    torch.manual_seed(0)
    with torch.device("cpu"), torch.no_grad():
        model = transformers.GPT2LMHeadModel(config)
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)  # Biases begin at 0.
    model.save_pretrained(folder)
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{i}": i for i in range(1100)}, "w0"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def test_python_and_cpp_fill_the_context_as_transformers_does(small, device):
    options = ["--model", small, "--prompt", "w7 w1099 w3", "--tokens", "137", "--compare", "--ids"]
    tokens = output_of(*GENERATE, *BUILT, *options, device=device).split()
    assert tokens[:3] == ["7", "1099", "3"]
    assert len(tokens) == 140
    assert len(set(tokens)) > 20
    assert output_of(PROGRAMS / "gpt2_generate", small, "137", *tokens[:3], device=device).split() == tokens


def test_comparison_fails_if_a_kernel_is_wrong(small, tmp_path):
    if not shutil.which("rustc"):
        pytest.skip("needs the compilers")
    kernels = shutil.copytree(ROOT / "examples/gpt2/kernels", tmp_path / "kernels")
    (kernels / "linear.cu").write_text((kernels / "linear.cu").read_text().replace("0.044715f", "0.04f"))
    output_of("crosswarp", "build", kernels, "-o", tmp_path / "wrong.cwk")
    result = run(*GENERATE, "--package", tmp_path / "wrong.cwk", "--model", small, "--prompt", "w1", "--compare")
    assert result.returncode == 1
    assert "logits differ by at most" in result.stderr


@pytest.mark.parametrize(
    "changes, count, message",
    [
        ({}, "140", "139"),
        ({"activation_function": "relu"}, "1", "activation_function is .relu., but must be .gelu_new."),
        ({"n_head": 4}, "1", "gpt2.block: keys "),
        ({"n_layer": 3}, "1", "the model has no 'h.2."),
        ({"n_head": 0}, "1", "n_head is 0, but must be from 1"),
        ({"n_positions": "140"}, "1", 'n_positions is "140", but must be from 1'),
        ({"layer_norm_epsilon": None}, "1", "layer_norm_epsilon is null, but must be from 0 to 1"),
    ],
)
def test_both_programs_name_what_they_cannot_do(small, tmp_path, changes, count, message):
    folder = shutil.copytree(small, tmp_path / "model")
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))
    assert_refused(run(*GENERATE, *BUILT, "--model", folder, "--prompt", "w1", "--tokens", count), message)
    assert_refused(run(PROGRAMS / "gpt2_generate", folder, count, "1"), message)


@pytest.mark.parametrize("text", [None, "{", "[]"])
@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_missing_or_damaged_file_is_named(small, tmp_path, name, text):
    folder = shutil.copytree(small, tmp_path / "model")
    (folder / name).unlink()
    if text is not None:
        (folder / name).write_text(text)
    assert_refused(run(*GENERATE, *BUILT, "--model", folder, "--prompt", "w1"), f"{name}.*\n$")
    if name != "tokenizer.json":
        assert_refused(run(PROGRAMS / "gpt2_generate", folder, "1", "1"), f"{name}.*\n$")


@pytest.mark.parametrize(
    "options, message",
    [
        (["--prompt", ""], "the prompt has 0 tokens, but must have 1 to 139"),
        (["--prompt", b"\xff"], "the prompt is not valid UTF-8"),
        (["--prompt", "w1", "--tokens", "0"], "0 tokens were asked for"),
        (["--prompt", "w1", "--model", "/no/such/folder"], "/no/such/folder is no folder"),
    ],
)
def test_bad_option_is_named(small, options, message):
    assert_refused(run(*GENERATE, *BUILT, "--model", small, *options), message)


def test_byte_order_marks_change_nothing(small, tmp_path):
    folder = shutil.copytree(small, tmp_path / "model")
    for name in ["config.json", "tokenizer.json"]:
        (folder / name).write_text((folder / name).read_text(), "utf-8-sig", newline="\r\n")
    wanted = output_of(PROGRAMS / "gpt2_generate", small, "3", "1")
    assert output_of(PROGRAMS / "gpt2_generate", folder, "3", "1") == wanted
    options = ["--model", folder, "--prompt", "w1", "--tokens", "3", "--compare", "--ids"]
    assert output_of(*GENERATE, *BUILT, *options) == wanted


def test_cpp_program_links_no_python():
    libraries = output_of("ldd", PROGRAMS / "gpt2_generate")
    names = [line.split()[0] for line in libraries.splitlines()]
    assert "libcrosswarp.so.1" in names
    assert not [name for name in names if "python" in name or "torch" in name]


@pytest.mark.slow
def test_real_weights_from_the_hub():
    import huggingface_hub

    name = "distilbert/distilgpt2"
    try:
        folder = huggingface_hub.snapshot_download(name, allow_patterns=["config.json", "model.safetensors"])
    except OSError as error:
        pytest.skip(f"needs {name} from the hub: {error}")
    options = ["--model", name, "--prompt", "The capital of France is", "--tokens", "4", "--compare", "--ids"]
    tokens = output_of(*GENERATE, *options).split()
    assert len(tokens) == 9
    assert output_of(PROGRAMS / "gpt2_generate", folder, "4", *tokens[:5]).split() == tokens
