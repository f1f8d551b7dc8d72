"""A Triton library as any other is written: kernels, autograd Functions and wrappers. It knows nothing of Crosswarp."""

from .cross_entropy import cross_entropy
from .layer_norm import layer_norm
from .matmul import matmul
from .rms_norm import rms_norm
from .rope import rope
from .swiglu import swiglu

__all__ = ["cross_entropy", "layer_norm", "matmul", "rms_norm", "rope", "swiglu"]
