"""Host time for one 256-element vecadd on PyTorch tensors, through Crosswarp and its peers."""

import crosswarp as cw
import python_floor
import torch
import tvm_ffi
from timing import BUILD, Launch, host_microseconds, interleaved

FLOOR = "unchecked floor"
TVM_FFI = "tvm-ffi"


def main() -> None:
    a, b, c = (torch.rand(256, device="cuda") for _ in range(3))
    vecadd = cw.load(BUILD / "packages/bench.cwk").vecadd
    python_floor.setup(torch.Tensor.__dlpack_c_exchange_api__, str(BUILD / "bin/vecadd.fatbin"))
    floor, add = python_floor.launch, torch.add
    peer = tvm_ffi.load_module(str(BUILD / "bin/tvm_ffi_peer.so")).add
    paths: dict[str, Launch] = {
        FLOOR: lambda: floor(a, b, c),
        "crosswarp": lambda: vecadd(a, b, c=c),
        TVM_FFI: lambda: peer(a, b, c),
        "torch.add(out=)": lambda: add(a, b, out=c),
    }
    for name, launch in paths.items():
        c.zero_()
        launch()
        if not torch.equal(c, a + b):
            raise SystemExit(f"{name} gave wrong values")

    times = interleaved(paths, host_microseconds, rounds=201)
    print(f"{'launch from Python':36}{'us':>8}{'x floor':>12}{'x tvm-ffi':>12}")
    for name, time in times.items():
        print(f"{name:36}{time:8.3f}{time / times[FLOOR]:12.3f}{time / times[TVM_FFI]:12.3f}")


if __name__ == "__main__":
    main()
