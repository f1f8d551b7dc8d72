// Compiled by nvcc after the user's source. It names the commonest wrappers of 16-bit floats, which spares their
// sources the second run that elements.cpp would need. A name that is not declared finds a dummy.
#define CW_WRAPPERS(library, half, bfloat)                    \
  namespace cw_no_##library {                                 \
    struct half;                                              \
    struct bfloat;                                            \
  }                                                           \
  namespace library {                                         \
  using namespace cw_no_##library;                            \
  }                                                           \
  template <>                                                 \
  struct CwElement<library::half> : CwIs<cw_f16, 1, true> {}; \
  template <>                                                 \
  struct CwElement<library::bfloat> : CwIs<cw_bf16, 1, true> {};

#ifdef C10_HOST_DEVICE
CW_WRAPPERS(c10, Half, BFloat16)
#endif

#ifdef CUTLASS_HOST_DEVICE
CW_WRAPPERS(cutlass, half_t, bfloat16_t)
#endif
