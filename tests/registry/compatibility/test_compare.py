"""What `publish` says of each change to a contract. All the cases are kernels of one pair of packages."""

import json
import re

import pytest
from support.built import Built, kernel, project
from support.layout import ROOT
from support.projects import build, crosswarp

PTX = """.version 8.0
.target sm_80
.address_size 64
.visible .entry nothing() { ret; }
.visible .entry given(.param .u64 y) { .reg .b64 %y; ld.param.u64 %y, [y]; st.u8 [%y], 0; ret; }
.visible .entry narrow(.param .u32 n) { ret; }
.visible .entry wide(.param .u64 n) { ret; }
.visible .entry take1(.param .align 8 .b8 a[8]) { ret; }
.visible .entry take2(.param .align 8 .b8 a[8], .param .align 8 .b8 b[8]) { ret; }
.visible .entry take3(.param .align 8 .b8 a[8], .param .align 8 .b8 b[8], .param .align 8 .b8 c[8]) { ret; }
.visible .entry bounded() .maxntid 256 { ret; }
.visible .entry real(.param .f32 a) { ret; }
"""


def k(parameters, *requires, entry=None, more="", launch="block = 32\ngrid = 1", source="k.ptx"):
    """One overload, to be named later."""
    scalars = [f"{{{name}}}" for name in re.findall(r"(\w+): [fiu]\d+\b(?!\[)", parameters)]
    passing = f"take{len(scalars)}({', '.join(scalars)})" if scalars else "nothing()"
    entry = entry or ("given(y)" if "y: out" in parameters else passing)
    more += f"\nrequires = {json.dumps(requires)}" if requires else ""
    return [lambda name: kernel(source, f"{name}({parameters})", entry, more, launch)]


def threads(block, count="n"):
    return f'block = "{block}"\nthreads = "{count}"'


X, M, XY = "x: f32[n]", "x: f32[m, n]", "x: f32[n], y: out f32[n]"
INPLACE = 'inplace = [["x", "y"]]'
RUST = "grid.x * block.x <= 4294967296"
ON_SM_90 = k(X, more='targets = ["sm_90"]', source="sm_90.ptx")

SIZES = [8 * i for i in range(1, 201)]
OPTIONALS = X + "".join(f", t{i}: f32[n]?" for i in range(20))
EXCLUSIONS = [f"n != {1000 + 37 * i}" for i in range(100)]
SUMS = "x: f32[m, n], y: out f32[N / 8]"
RATIO = "x: f32[n], r: f32, y: out f32[{}(n * r)]"


def sized(sizes, *requires, parameters=M, **options):
    return k(parameters, *(requires or ["n == N"]), more=f"constants = {{ N = {sizes} }}", **options)


COMPATIBLE = {
    "many_variants_retuned": (sized(SIZES), sized(SIZES, launch=threads(64))),
    "many_outputs_retuned": (
        sized(SIZES[:50], parameters=SUMS),
        sized(SIZES[:50], parameters=SUMS, launch=threads(64)),
    ),
    "many_variants_reordered": (sized(SIZES, "n <= N"), sized(SIZES[::-1], "n < N + 1")),
    "split_into_many_variants": (k(M, "n % 8 == 0", "n > 0", "n <= 1600"), sized(SIZES)),
    "many_optionals_retuned": (k(OPTIONALS), k(OPTIONALS, launch=threads(64))),
    "many_conditions_respelled": (k(X, *EXCLUSIONS), k(X, *(f"2 * {it} * 2" for it in EXCLUSIONS))),
    "float_bound_loosened": (k("a: f32", "a > 0.5"), k("a: f32", "a >= 0.25")),
    "float_dim_retuned": (k(RATIO.format("ceil")), k(RATIO.format("ceil"), launch="block = 64\ngrid = 1")),
    "float_parameter_added": (k(X), k(X + ", eps: f32 = 1e-5", "eps > 0.0", entry="real(1.0 / eps)")),
    "empty_grid_zeroed": (k(XY), k("x: f32[n], y: out f32[n] zeroed", launch='block = 32\ngrid = "n / 32"')),
    "unchanged": (k(XY, "n % 4 == 0"), k(XY, "n % 4 == 0")),
    "symbol_renamed": (k(XY, "n <= 64"), k("x: f32[count], y: out f32[count]", "count <= 64")),
    "bound_respelled": (k(X, "n <= 64"), k(X, "not (2 * x.size > 129)")),
    "bound_raised": (k(X, "n <= 64"), k(X, "n < 4096")),
    "conditions_joined": (k(M, "m > 0", "n % 8 == 0"), k(M, "0 == n % 8 and 1 <= m")),
    "condition_dropped": (k(X, "n % 4 == 0"), k(X)),
    "smaller_multiple": (k(X, "n % 8 == 0"), k(X, "n % 4 == 0")),
    "multiple_in_bytes": (k(M, "n % 4 == 0"), k(M, "x.size * sizeof(f32) % 16 == 0")),
    "condition_always_true": (k(X), k(X, "n >= 0")),
    "power_of_two_bound": (k(X, "next_pow2(n) <= 1024"), k(X, "n <= 1024")),
    "dim_respelled": (k("x: f32[n], y: out f32[cdiv(n, 4) * 2]"), k("x: f32[n], y: out f32[2 * ((3 + n) / 4)]")),
    "dim_as_condition": (k("x: f32[n], y: f32[m]", "m == n"), k("x: f32[n], y: f32[n]")),
    "condition_as_dim": (k("x: f32[n], y: f32[n]"), k("x: f32[n], y: f32[m]", "m == n")),
    "dim_freed": (k("x: f32[n, 3]"), k(M)),
    "rank_freed": (k("x: f32[m, n], y: out f32[m, n]"), k("x: f32[..., d], y: out f32[..., d]")),
    "batch_widened": (k("x: f32[..., d]", "d <= 64"), k("x: f32[...]", "x.shape[-1] <= 128")),
    "dtype_added": (k(X), k("x: T[n]", more='types = { T = ["f16", "f32"] }')),
    "layout_freed": (k("x: f32[m, n] rows align 16"), k("x: f32[m, n] strided")),
    "rows_of_a_vector": (k("x: f32[n] rows"), k(X)),
    "rows_already_aligned": (k("x: f32[m, n] align 16", "n % 4 == 0"), k("x: f32[m, n] rows align 16")),
    "index32_already_held": (k(X, "n <= 1000"), k("x: f32[n] index32")),
    "scalars_widened": (k("a: i16, b: f32, c: i32"), k("a: i64, b: f64, c: f32")),
    "default_added": (k("a: f32"), k("a: f32 = 2")),
    "default_respelled": (k("a: f32 = 1000000"), k("a: f32 = 1e6")),
    "parameters_added": (k(X), k(X + ", step: i32 = 2, bias: f32[n]? = None", "step > 0")),
    "made_optional": (k(X + ", b: f32[n]"), k(X + ", b: f32[n]?")),
    "made_atomic": (k("x: inout f32[n]"), k("x: atomic f32[n]")),
    "inplace_turned": (k(XY, more=INPLACE), k(XY, more='inplace = [["y", "x"]]')),
    "split_by_size": (k(X, "n <= 4096"), k(X, "n <= 1024") + k(X, "n > 1024", "n <= 8192")),
    "split_by_multiple": (k(X), k("x: f32[n] align 4", "n % 4 == 0") + k(X, "n % 4 != 0")),
    "split_by_presence": (k("x: f32[n]?"), k("x: f32[n]?", "present(x)") + k("x: f32[n]?", "not present(x)")),
    "variants_merged": (k(X, "n <= B", more="constants = { B = [64, 128] }"), k(X, "n <= 128")),
    "fast_path_added": (k(XY), k("x: f32[n] align 16, y: out f32[n] align 16", "n % 4 == 0") + k(XY)),
    "block_retuned": (k(X, RUST, launch=threads(256)), k(X, RUST, launch=threads(128))),
    "entry_widened": (k(X, entry="narrow(n)"), k(X, entry="wide(n)")),
    "launch_bounds_met": (
        k(X, launch='block = "min(n + 1, 256)"\ngrid = 1'),
        k(X, entry="bounded()", launch='block = "min(n + 1, 256)"\ngrid = 1'),
    ),
    "other_outputs_for_new_calls": (k(XY, "n < 100"), k("x: f32[n], y: out f16[n]", "n >= 100") + k(XY, "n < 100")),
    "target_added": (k(X), k(X, more='targets = ["sm_80", "sm_90"]')),
}

BREAKING = {
    "one_of_many_variants_lost": (sized(SIZES), sized(SIZES[:150] + SIZES[151:]), "1208]) is now refused"),
    "one_of_many_lost_in_a_retune": (sized(SIZES), sized(SIZES[:-1], launch=threads(64)), "1600]) is now refused"),
    "gap_among_many_variants": (
        k(M, "n % 8 == 0", "n > 0", "n <= 1600"),
        sized(SIZES[:177] + SIZES[178:]),
        "1424]) is now refused",
    ),
    "one_of_many_outputs_changed": (
        sized(SIZES, parameters=XY),
        k("x: f32[n], y: out f16[n]", "n == 1592") + sized(SIZES, parameters=XY),
        "now gives y=f16[1592]",
    ),
    "one_of_many_conditions_added": (k(X, *EXCLUSIONS), k(X, *EXCLUSIONS, "n != 99991"), "(x=f32[99991]) is now"),
    "one_of_many_optionals_needed": (k(OPTIONALS), k(OPTIONALS, "present(t17) or n != 4242"), "t17=None"),
    "too_many_cases": (
        k(OPTIONALS),
        k(OPTIONALS, " + ".join(f"t{i}.size" for i in range(20)) + " >= 0"),
        "too many cases to compare: keep that contract",
    ),
    "rare_size_refused": (k(X), k(X, "n % 1009 != 500 or n % 1013 != 77"), "(x=f32[362731]) is now refused"),
    "rare_pair_refused": (k(M), k(M, "m * n != 10403 or m == 1 or n == 1"), "(x=f32[101, 103]) is now refused"),
    "rare_stride_refused": (
        k("x: f32[m, n] rows"),
        k("x: f32[m, n] rows", "x.stride[0] != 777 or n == 777"),
        "with strides [777, 1]",
    ),
    "float_condition_added": (k("a: f32"), k("a: f32", "a > 0.0"), "is now refused: requires a > 0.0"),
    "float_bound_tightened": (k("a: f32", "a <= 0.75"), k("a: f32", "a < 0.75"), "(a=0.75) is now refused"),
    "size_bound_through_floats": (k(X, "n * 0.3 < 100.0"), k(X, "n * 0.3 < 99.8"), "(x=f32[333]) is now refused"),
    "float_dim_changed": (k(RATIO.format("ceil")), k(RATIO.format("floor")), "is now refused"),
    "float_argument_may_fail": (k("a: f32"), k("a: f32", entry="real(1.0 / a)"), "divides by zero"),
    "grid_may_be_empty": (k(XY), k(XY, launch='block = 32\ngrid = "n / 32"'), "is now refused"),
    "removed": (k(X), [], "the kernel was removed"),
    "renamed": (k(X), k("z: f32[n]"), "the parameter x was renamed to z"),
    "reordered": (k("a: f32, b: f32"), k("b: f32, a: f32"), "the parameter a moved from position 1 to 2"),
    "parameter_removed": (k(X + ", a: f32 = 1"), k(X), "the parameter a was removed"),
    "parameter_required": (k(X), k(X + ", a: f32"), "the new parameter a has no default"),
    "output_added": (k(X), k(XY), "the new output y changes what a call returns"),
    "now_written": (k(X), k("x: inout f32[n]"), "x was `in`, and is now `inout`"),
    "default_lost": (k("a: f32 = 0.5"), k("a: f32"), "a lost its default, 0.5"),
    "default_changed": (k("a: f32 = 0.5"), k("a: f32 = 2"), "the default of a changed from 0.5 to 2"),
    "none_lost": (k("x: f32[n]?"), k(X), "x may no longer be None"),
    "none_refused": (k("x: f32[n]?"), k("x: f32[n]?", "present(x)"), "(x=None) is now refused: requires present(x)"),
    "dtype_lost": (k("x: T[n]", more='types = { T = ["f32", "f16"] }'), k(X), "x has dtype f16, but must be f32"),
    "integer_narrowed": (k("a: i32"), k("a: u32"), "a is -1, but must fit u32"),
    "float_narrowed": (k("a: f64"), k("a: f32"), "must fit f32"),
    "float_to_integer": (k("a: f32"), k("a: i32"), "but must be an integer"),
    "rank_fixed": (k("x: f32[..., n]"), k(M), "of rank 1, but must have rank 2"),
    "dim_fixed": (k(M), k("x: f32[m, 4]"), "x has shape [4, 1], but must be [m, 4]"),
    "dims_tied": (k("x: f32[n], y: f32[m]"), k("x: f32[n], y: f32[n]"), "y has shape [4], but n = 1"),
    "layout_lost": (k("x: f32[m, n] rows"), k(M), "but must be contiguous"),
    "strides_lost": (k("x: f32[m, n] strided"), k("x: f32[m, n] rows"), "but its last must be 1"),
    "alignment_raised": (k(X), k("x: f32[n] align 16"), "must be aligned to 16 bytes"),
    "index32_added": (k(X), k("x: f32[n] index32"), "but index32 allows"),
    "bound_lowered": (k(X, "n <= 1000"), k(X, "n < 1000"), "(x=f32[1000]) is now refused: requires n < 1000"),
    "larger_multiple": (k(X, "n % 4 == 0"), k(X, "n % 8 == 0"), "requires n % 8 == 0, but n = 4"),
    "empty_refused": (k(X), k(X, "n > 0"), "(x=f32[0]) is now refused"),
    "behind_many_conditions": (
        k("x: f32[l, m, n]", "l % 96 == 0", "m % 7 == 0", "n == 640", "l > 0", "m > 0"),
        k("x: f32[l, m, n]", "m <= 5000 or l <= 96"),
        "requires m <= 5000 or l <= 96",
    ),
    "gap_between_variants": (k(X), k(X, "n < 777") + k(X, "n > 777"), "(x=f32[777]) is now refused"),
    "largest_variant_lost": (k(X, "n <= B", more="constants = { B = [64, 128] }"), k(X, "n <= 64"), "but n = 65"),
    "entry_narrowed": (k(X, entry="wide(n)"), k(X, entry="narrow(n)"), "but the entry takes it as"),
    "block_follows_size": (k(X), k(X, launch='block = "n"\ngrid = 1'), "but a GPU allows 1 to 1024"),
    "inplace_lost": (k(XY, more=INPLACE), k(XY), "y=x itself) is now refused: y overlaps x"),
    "output_resized": (k(XY), k("x: f32[n], y: out f32[n + 1]"), "y has shape [4], but n + 1 = 5"),
    "output_not_allocated": (k(XY), k("x: f32[n], y: out f32[m]"), "y was left out, but cannot be allocated"),
    "output_taken_over": (k(XY), k("x: f32[n], y: out f16[n]", "n == 777") + k(XY), "now gives y=f16[777]"),
    "large_outputs_taken_over": (
        k("x: f32[m, n], w: f32[m, n], y: out f32[m]"),
        k("x: f32[m, n], w: f32[a, b], y: out f16[m]", "m * n >= 100000")
        + k("x: f32[m, n], w: f32[m, n], y: out f32[m]"),
        "now gives y=f16[",
    ),
    "square_outputs_taken_over": (
        k(M + ", y: out f32[m]", "m == n"),
        k(M + ", y: out f16[m]", "n >= 100") + k(M + ", y: out f32[m]", "m == n"),
        "now gives y=f16[",
    ),
    "launch_bounds_added": (
        k(X, launch='block = "max(n, 1)"\ngrid = 1'),
        k(X, entry="bounded()", launch='block = "max(n, 1)"\ngrid = 1'),
        "(x=f32[257]) is now refused: requires at most 256 threads in a block",
    ),
    "target_lost": (k(X), ON_SM_90, "it no longer has code for sm_80, sm_86, sm_87, sm_89"),
    "narrowed_on_one_target": (
        k(X),
        ON_SM_90 + k(X, "n <= 64"),
        "on sm_80, sm_86, sm_87, sm_89, narrowed_on_one_target(x=f32[65]) is now refused",
    ),
}

DOUBTFUL = {
    "true_but_unproved": (k(X), k(X, "n % 2 == 0 or (n + 1) % 2 == 0"), "it now requires n % 2 == 0 or"),
    "made_cooperative": (k(X), k(X, more="cooperative = true"), "cannot tell whether every call"),
    "no_longer_written": (k("x: inout f32[n]"), k(X), "a caller may count on its being written"),
    "grid_turned": (k(X), k(X, launch='block = 32\ngrid = [1, "n"]'), "no longer fits the device: grid.y is 65536"),
}


def publish_both(folder, cases, later_ptx=PTX):
    """The result of publishing each case's second half, as 1.1.0, after its first."""
    for side, version in enumerate(["1.0.0", "1.1.0"]):
        files = project(*(overload(name) for name, case in cases.items() for overload in case[side]))
        files["crosswarp.toml"] = files["crosswarp.toml"].replace("1.0.0", version, 1)
        package = build(
            folder / version, {**files, "k.ptx": later_ptx if side else PTX, "sm_90.ptx": PTX.replace("sm_80", "sm_90")}
        )
        result = crosswarp("publish", package, env={"CROSSWARP_HOME": str(folder / "home")})
        assert side == 1 or (result.returncode, result.stderr) == (0, "")
    return result


def said_of(name, result):
    return "\n".join(re.findall(rf"^(?:  |warning: from 1.0.0 to 1.1.0, ){name}: .*", result.stderr, re.MULTILINE))


@pytest.fixture(scope="module")
def accepted(tmp_path_factory):
    return publish_both(tmp_path_factory.mktemp("accepted"), {**COMPATIBLE, **DOUBTFUL})


@pytest.fixture(scope="module")
def refused(tmp_path_factory):
    return publish_both(tmp_path_factory.mktemp("refused"), BREAKING)


@pytest.mark.parametrize("name", COMPATIBLE)
def test_compatible_change_is_published_without_a_word(accepted, name):
    assert said_of(name, accepted) == ""
    assert accepted.stdout.startswith("published demo 1.1.0")


@pytest.mark.parametrize("name", DOUBTFUL)
def test_what_cannot_be_decided_is_reported_and_published(accepted, name):
    assert said_of(name, accepted).startswith("warning")
    assert DOUBTFUL[name][2] in said_of(name, accepted)
    assert accepted.returncode == 0


@pytest.mark.parametrize("name", BREAKING)
def test_break_is_refused_with_the_kernel_and_how(refused, name):
    assert said_of(name, refused).startswith("  ")
    assert BREAKING[name][2] in said_of(name, refused)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.endswith("Publish it as a new major version, such as 2.0.0.\n")


def test_limit_that_the_build_inferred_is_no_break(tmp_path):
    env = {"CROSSWARP_HOME": str(tmp_path / "home")}
    for version, index in [("1.0.0", "long"), ("1.1.0", "int")]:
        source = f"__global__ void k(float* x) {{ {index} i = blockIdx.x; x[i * 32 + int(threadIdx.x)] = 1; }}"
        files = project(kernel("k.cu", "k(x: inout f32[m, 32])", launch='block = 32\ngrid = "m"'))
        files["crosswarp.toml"] = files["crosswarp.toml"].replace("1.0.0", version, 1)
        package = build(tmp_path / version, {**files, "k.cu": source})
        assert Built(package).variant("k")["arguments"][0]["index32_is_inferred"] == (version == "1.1.0")
        result = crosswarp("publish", package, env=env)
        assert (result.returncode, result.stderr) == (0, "")


def test_need_for_a_newer_driver_is_reported(tmp_path):
    newer = PTX.replace(".version 8.0", ".version 8.7").replace("{ ret; }", "{ .reg .b128 %wide; ret; }")
    result = publish_both(tmp_path, {"k": (k(X), k(X))}, newer)
    assert "needs a driver for CUDA 12.3, where an older one would do" in result.stderr
    assert result.returncode == 0


def test_manual_shows_a_real_refusal(tmp_path):
    result = publish_both(tmp_path, {"scale": BREAKING["bound_lowered"]})
    assert f"```text\n{result.stderr}```" in (ROOT / "docs/registry.md").read_text()
