"""A side effect in a kernel by tile happens once, or does not build."""

import crosswarp as cw
import numpy as np
import pytest
from support.projects import build, build_error
from support.rust import kernel_k

IN_CLOSURE = "a tile's closure cannot have a side effect"
IN_BODY = "all 256 threads of a tile would repeat this"
BY_THREAD = "this operation on one depends on which thread runs it"


def files(body):
    return kernel_k(
        "x: tile::View<u32>, a: &[atomic::DeviceAtomicU32], mut y: tile::Piece<u32, 128>",
        f"use {{atomic::AtomicOrdering::*, tile::*}}; let x = x.load::<128, 1>(y.index(), 0); {body}",
        "x: u32[n], a: atomic u32[4], y: out u32[n]",
        "partition = { y = [128] }",
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        pytest.param("y.store(x.map(|v| a[v as usize].fetch_add(1, Relaxed)));", IN_CLOSURE, id="map"),
        pytest.param("y.store(Tile::from_fn(|i, _| { a[i % 4].store(1, Relaxed); 0 }));", IN_CLOSURE, id="from_fn"),
        pytest.param('y.store(x.zip(x).map(|(v, _)| { gpu_printf!("{v}"); v }));', IN_CLOSURE, id="print"),
        pytest.param(
            "let n = core::cell::Cell::new(0); y.store(x.map(|v| n.replace(n.get() + v)));", IN_CLOSURE, id="cell"
        ),
        pytest.param(
            "use core::sync::atomic::*; static N: AtomicU32 = AtomicU32::new(0);"
            "#[inline(never)] fn next(v: u32) -> u32 { N.fetch_add(v, Ordering::Relaxed) } y.store(x.map(next));",
            IN_CLOSURE,
            id="static",
        ),
        pytest.param(
            "let f: &dyn Fn(u32) -> u32 = &|v| a[0].swap(v, Relaxed); y.store(x.map(f));", IN_CLOSURE, id="dyn"
        ),
        pytest.param(
            "let n = core::cell::Cell::new(0); let f: &dyn Fn(u32) -> u32 = &|v| n.replace(v); y.store(x.map(f));",
            IN_CLOSURE,
            id="cell behind dyn",
        ),
        pytest.param(
            "#[derive(Clone, Copy)] struct Loud<'a>(&'a atomic::DeviceAtomicU32); impl core::ops::Add for Loud<'_> {"
            "type Output = Self; fn add(self, _: Self) -> Self { self.0.fetch_add(1, Relaxed); self } }"
            "let loud = x.map(|_| Loud(&a[0])); y.store((loud + loud).map(|_| 0));",
            IN_CLOSURE,
            id="operator",
        ),
        pytest.param("y.store(x.map(warp::reduce_sum));", "cannot depend on the thread that runs it", id="warp"),
        pytest.param("y.store(x.map(|v| if v > 1 { x.sum() } else { 0 }));", "cannot work on whole tiles", id="nested"),
        pytest.param("y.store(x); a[0].fetch_add(x.sum(), Relaxed);", IN_BODY + " atomic", id="body"),
        pytest.param(
            "y.store(x); a[0].store(a[0].load(Acquire) + 1, Release);", "would load this atomic", id="counter"
        ),
        pytest.param(
            "y.store(a[0].load(Acquire).into()); once(|| a[0].store(1, Release));",
            "would load this atomic",
            id="unordered",
        ),
        pytest.param('y.store(x); gpu_printf!("done");', IN_BODY + " print", id="print in body"),
        pytest.param("y.store(x); once(|| a[0].store(x.sum(), Relaxed));", BY_THREAD, id="sum in once"),
        pytest.param("if thread::threadIdx_x() < 8 { y.store(x) }", BY_THREAD, id="branch"),
    ],
)
def test_effect_that_would_be_repeated_does_not_build(tmp_path, body, message):
    error = build_error(tmp_path, files(body))
    assert message in error
    assert "kernel k" in error


def test_refusal_gives_the_line(tmp_path):
    body = "y.store(x.map(|v| {\na[0].fetch_add(v, Relaxed) }));"
    assert "kernel k, at k.rs:6: " in build_error(tmp_path, files(body))


def test_closure_may_read_panic_and_have_variables_and_a_body_may_have_effects_once(tmp_path):
    body = """
        let table = [5, 6, 7, 8];
        let op: fn(u32) -> u32 = if y.shape()[0] > 1 { |v| v + 1 } else { |v| v * 2 };
        y.store(x.map(|v| {
            assert!(v < 4, "{v} is too large");
            let mut counts = [0; 4];
            for i in 0..=v as usize { counts[i % 4] += table[i]; }
            op(counts[v as usize] + a[3].load(Relaxed))
        }));
        a[0].fetch_max(x.max(), Relaxed);
        for _ in 0..y.shape()[0] / 100 {
            let sum = x.sum();
            once(|| { a[1].fetch_add(sum, Relaxed); });
        }
        if thread::threadIdx_x() == 0 { a[2].fetch_add(1, Relaxed); }
    """
    x, a = np.arange(300, dtype=np.uint32) % 4, np.zeros(4, np.uint32)
    assert cw.load(build(tmp_path, files(body))).k(x, a).tolist() == (x + 6).tolist()
    assert a.tolist() == [3, 3 * x.sum(), 3, 0]


def test_once_gives_its_result_to_the_whole_tile(tmp_path):
    kernel = cw.load(build(tmp_path, files("y.store(x + once(|| a[0].fetch_add(1, Relaxed)));"))).k
    x, a = np.zeros(100, np.uint32), np.zeros(4, np.uint32)
    with cw.checking():
        assert [set(kernel(x, a).tolist()) for _ in range(3)] == [{0}, {1}, {2}]
