"""The `crosswarp` crate's arithmetic instructions and warp products, each against what its name says."""

import math
import re
from fractions import Fraction
from pathlib import Path
from random import Random

import numpy as np
import torch
from support.instructions import run

TABLES = (Path(__file__).parent / "rust_instructions/tables.rs").read_text()
# The bits of exponent, of fraction, and of unused fraction below that.
FORMATS = {"f64": (11, 52, 0), "f32": (8, 23, 0), "tf32": (8, 10, 13), "f16": (5, 10, 0), "bf16": (8, 7, 0)}
FORMATS |= {"e4m3": (4, 3, 0), "e5m2": (5, 2, 0)}
LARGEST = {"e4m3": 448, "e5m2": 57344}
TWO = Fraction(2)
ROUNDINGS = {"rz": math.trunc, "rm": math.floor, "rp": math.ceil}
ROUNDINGS["rna"] = lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2))


def functions(kernel):
    """Each one's name, and how many operands it has."""
    rows = re.search(rf'{kernel} ".*?"(.*?)}}', TABLES, re.DOTALL)[1]
    return [
        (name, int(count)) for count, names in re.findall(r"(\d):(.*?);", rows, re.DOTALL) for name in names.split()
    ]


def apply(package, kernel, operands):
    x = np.array(operands, np.uint64)
    x = np.pad(x, [(0, 0), (0, 0), (0, 0), (0, 4 - x.shape[3])])
    return run(package[kernel], x, np.zeros((len(x), 32, 4), np.uint64))[1].tolist()


def width(dtype):
    return 1 + sum(FORMATS[dtype]) if dtype in FORMATS else int(dtype[1:])


def least_exponent(dtype):
    return 2 - 2 ** (FORMATS[dtype][0] - 1)


def exponent_of(value, dtype):
    return max(math.frexp(value)[1] - 1 if value else -math.inf, least_exponent(dtype))


def rounded(value, dtype, words=()):
    step = TWO ** (exponent_of(value, dtype) - FORMATS[dtype][1])
    return next((ROUNDINGS[word] for word in words if word in ROUNDINGS), round)(Fraction(value) / step) * step


def encode(value, dtype):
    """None is a NaN."""
    if dtype not in FORMATS:
        return int(value) % 2 ** width(dtype)
    if value is None:
        return 2 ** (width(dtype) - 1) - 1
    exponent, (_, fraction, unused) = exponent_of(value, dtype), FORMATS[dtype]
    magnitude = ((exponent - least_exponent(dtype)) << fraction) + int(abs(value) / TWO ** (exponent - fraction))
    return (value < 0) << (width(dtype) - 1) | magnitude << unused


def pack(values, dtype):
    return sum(encode(value, dtype) << i * width(dtype) for i, value in enumerate(values))


def split(packed):
    """A type's name, and how many of it are packed."""
    return packed.removesuffix("x2"), 1 + packed.endswith("x2")


def unsigned_zeros(bits, dtype, count):
    """The values in a register, where the two zeros are one."""
    size = width(dtype)
    values = [bits >> i * size & (1 << size) - 1 for i in range(count)]
    return [0 if value == 1 << size - 1 else value for value in values]


def extreme(words, a, b):
    if "nan" in words and None in (a, b):
        return None
    choose, numbers = {"min": min, "max": max}[words[0]], [x for x in (a, b) if x is not None]
    if "xorsign" not in words:
        return choose(numbers)
    return choose(map(abs, numbers)) * (-1) ** sum(x < 0 for x in numbers)


EXACT = {
    "abs": abs,
    "neg": lambda a: -a,
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "fma": lambda a, b, c: a * b + c,
    "rcp": lambda a: 1 / a,
    "sqrt": lambda a: Fraction(math.isqrt(int(a * 4**600)), 2**600),
}
APPROXIMATE = {"rsqrt": lambda a: a**-0.5, "sin": math.sin, "cos": math.cos, "tanh": math.tanh, "lg2": math.log2}
APPROXIMATE |= EXACT | {"ex2": lambda a: 2.0**a}


def expected_float(words, dtype, operands):
    def flushed(x):
        return 0 if "ftz" in words and x is not None and abs(x) < TWO ** least_exponent(dtype) else x

    if words[0] in ("min", "max"):
        return flushed(extreme(words, *operands))
    result = flushed(rounded(EXACT[words[0]](*map(flushed, operands)), dtype, words))
    result = max(result, 0) if "sat" in words or "relu" in words else result
    return min(result, 1) if "sat" in words else result


def float_operands(random, words, dtype, count, lane):
    values = [random.choice([-1, 1]) * random.uniform(0.1, 2) for _ in range(count)]
    if lane < 4 and "approx" not in words and words[0] not in ("rcp", "div"):
        values[::2] = [x / 8 * 2.0 ** least_exponent(dtype) for x in values[::2]]
    values = [rounded(abs(x) if words[0] in ("sqrt", "rsqrt", "lg2") else x, dtype) for x in values]
    return [None, values[1]] if lane == 4 and words[0] in ("min", "max") else values


def test_floats_round_as_their_names_say(hopper):
    random, cases, operands = Random(0), [], []
    for name, count in functions("floats"):
        *words, packed = name.split("_")
        dtype, parts = split(packed)
        lanes = [[float_operands(random, words, dtype, count, lane) for _ in range(parts)] for lane in range(32)]
        cases.append((name, words, dtype, lanes))
        operands.append([[[pack(x, dtype)] for x in zip(*lane)] + [[0]] * (3 - count) for lane in lanes])
    for (name, words, dtype, lanes), results in zip(cases, apply(hopper, "floats", operands)):
        for lane, (bits, *_) in zip(lanes, results):
            if "approx" in words:
                value = np.uint64([bits]).view(dtype.replace("f", "float"))[0]
                assert math.isclose(value, APPROXIMATE[words[0]](*lane[0]), rel_tol=1e-3, abs_tol=1e-5), name
            else:
                expected = [encode(expected_float(words, dtype, part), dtype) for part in lane]
                assert unsigned_zeros(bits, dtype, len(lane)) == expected, (name, lane)


def test_conversions_round_and_pack_as_their_names_say(hopper):
    random, operands, cases = Random(0), [], []
    for name, count in functions("conversions"):
        *words, new, old = name.split("_")
        (new, parts), (old, _) = split(new), split(old)
        largest = min(LARGEST.get(old, 60000), 60000)
        lanes = [
            [rounded(random.uniform(-1, 1) * largest / 4 ** (i % 8), old) for _ in range(parts)] for i in range(32)
        ]
        registers = [[pack(lane, old)] if count == 1 else [encode(x, old) for x in lane] for lane in lanes]
        operands.append([[[x] for x in [*lane, 0, 0][:3]] for lane in registers])
        most = LARGEST.get(new, math.inf)
        least = 0 if "relu" in words else -most
        cases.append((name, new, [[min(max(rounded(x, new, words), least), most) for x in lane] for lane in lanes]))
    for (name, new, lanes), results in zip(cases, apply(hopper, "conversions", operands)):
        for lane, (bits, *_) in zip(lanes, results):
            assert unsigned_zeros(bits, new, len(lane)) == [encode(x, new) for x in lane], name


def expected_integer(name, a, b, c):
    def parts(x, dtype):
        return np.uint32([x]).view(dtype).astype(np.int64)

    operation, *words = name.split("_")
    if operation == "prmt":
        patterns = {"f4e": "0123 1234 2345 3456", "b4e": "0765 1076 2107 3210", "rc8": "0000 1111 2222 3333"}
        patterns |= {"ecl": "0123 1123 2223 3333", "ecr": "0000 0111 0122 0123", "rc16": "0101 2323 0101 2323"}
        source = [*parts(a, "i1"), *parts(b, "i1")]
        if not words:
            return pack([source[c >> i & 7] >> (c >> i & 8) for i in range(0, 16, 4)], "u8")
        return pack([source[int(i)] for i in patterns[words[0]].split()[(c if "4e" in name else b) % 4]], "u8")
    kind = "i" if words[-1][0] == "s" else "u"
    if operation.startswith("dp"):
        count = int(operation[2])
        return encode(parts(a, f"{kind}{4 // count}") @ parts(b, f"{kind}1")[:count] + c, "u32")
    dtype, _ = split(words[-1])
    result = getattr(np, f"{operation}imum")(*(parts(x, f"{kind}{width(dtype) // 8}") for x in (a, b)))
    return pack(result.clip(0) if "relu" in words else result, dtype)


def test_integers_are_combined_as_their_names_say(hopper):
    names = [name for name, _ in functions("integers")]
    operands = np.random.default_rng(0).integers(2**32, size=(len(names), 32, 3, 1))
    for name, lanes, results in zip(names, operands[..., 0].tolist(), apply(hopper, "integers", operands)):
        assert [result[0] for result in results] == [expected_integer(name, *lane) for lane in lanes], name


def fragments(matrix, dtype, each):
    """Each lane's four words of a matrix, where a register holds `each` neighbours in a row."""
    rows, columns = matrix.shape
    places = [(row, column) for column in range(0, columns, 4 * each) for row in range(0, rows, 8)]
    lanes = [[matrix[r + lane // 4, c + lane % 4 * each :][:each] for r, c in places] for lane in range(32)]
    return [([pack(part.tolist(), dtype) for part in lane] + [0] * 3)[:4] for lane in lanes]


def sums_in_lanes(matrix, dtype):
    if dtype == "f16":
        return fragments(matrix, dtype, 2)
    lanes = [matrix[lane // 4 :: 8, lane % 4 * 2 :][:, :2].flatten().tolist() for lane in range(32)]
    return [([encode(x, dtype) for x in lane] + [0, 0])[:4] for lane in lanes]


def test_warps_multiply_matrices_of_each_shape_and_type(hopper):
    random, operands, expected = np.random.default_rng(0), [], {}
    for name, _ in functions("products"):
        m, k = map(int, re.match(r"mma_m(\d+)n8k(\d+)", name).groups())
        types = re.findall(r"_(b?f\d+|tf32|e\dm\d|[sub]\d+)", name)
        sums, left, right = types[0], types[min(1, len(types) - 1)], types[-1]

        def factor(rows, dtype, k=k):
            size = 2 ** width(dtype) if dtype not in FORMATS else 8
            return random.integers(size, size=(rows, k)) - (0 if dtype[0] == "u" or dtype == "b1" else size // 2)

        a, b, c = factor(m, left), factor(8, right), random.integers(1, 9, (m, 8))
        if sums == "s32":
            c[0] = 2**31 - 1
        d = c + ((a[:, None] ^ b).sum(2) if "xor" in name else a @ b.T)
        each = max(32 // width(left), 1)
        operands.append(list(zip(sums_in_lanes(c, sums), fragments(a, left, each), fragments(b, right, each))))
        expected[name] = sums_in_lanes(d.clip(max=2**31 - 1) if "satfinite" in name else d, sums)
    for name, results in zip(expected, apply(hopper, "products", operands)):
        assert results == expected[name], name


def test_halves_are_unpacked_and_packed(instructions):
    x = np.random.default_rng(0).integers(2**32, size=32, dtype=np.uint32) & 0xBFFF_BFFF
    _, y = run(instructions.halves, x, np.zeros((32, 13), np.uint32))
    halves, brains = x.view(np.float16).reshape(32, 2).astype(np.float32).view(np.uint32), np.c_[x << 16, x >> 16 << 16]
    nearest = torch.from_numpy(x.view(np.float32)).bfloat16().view(torch.uint16).numpy()
    assert np.array_equal(y, np.c_[halves, halves, brains, brains, x << 16, x, x, x >> 16, nearest])
