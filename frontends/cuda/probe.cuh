// Compiled by nvcc ahead of the user's source: compile-time reflection of a kernel's parameter types. cw_probe turns
// the kernel's C++ type into a table of 64-bit words, which becomes a device variable's initialiser, and which
// probes.cpp reads back from the PTX.
//
// The user's macros may be defined here, so every name has a prefix. probes.cpp generates the enums CwKind and CwDType,
// which come before this file.
#include <type_traits>

// -G defines this macro. The run that gives layouts must see the same types as the one that gives code.
#ifdef CW_LAYOUTS
#undef __CUDACC_DEBUG__
#endif

// nvcc puts the unit's first external name into names with internal linkage, or its process id if there is none. This
// makes that name constant.
extern "C" void cw_unit() {}

struct CUtensorMap_st;
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
struct __nv_fp8_e4m3;
struct __nv_fp8x2_e4m3;
struct __nv_fp8x4_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8x2_e5m2;
struct __nv_fp8x4_e5m2;
struct __nv_fp8_e8m0;
struct __nv_fp8x2_e8m0;
struct __nv_fp8x4_e8m0;
struct __nv_fp4x2_e2m1;
struct __nv_fp4x4_e2m1;

typedef unsigned long long CwWord;

template <CwWord CwCode, CwWord CwLanes = 1, bool CwWraps = false>
struct CwIs {
  static constexpr CwWord cw_wraps_bits = CwWraps;
  static constexpr CwWord cw_dtype = CwCode;
  static constexpr CwWord cw_lanes = CwLanes;
};

// The dtype of a value, and how many of them it holds.
template <class CwT, class = void>
struct CwElement : CwIs<cw_unknown> {};

template <class CwT>
struct CwElement<CwT, std::enable_if_t<std::is_integral<CwT>::value && sizeof(CwT) <= 8>>
    : CwIs<(std::is_signed<CwT>::value ? cw_i8 : cw_u8) + (sizeof(CwT) == 8 ? 3 : sizeof(CwT) / 2)> {};

template <class CwT>
struct CwElement<CwT, std::enable_if_t<std::is_enum<CwT>::value>> : CwElement<std::underlying_type_t<CwT>> {};

template <class CwT, size_t CwCount>
struct CwElement<CwT[CwCount]> : CwIs<CwElement<CwT>::cw_dtype, CwElement<CwT>::cw_lanes * CwCount> {};

template <class CwT>
struct CwElement<CwT*> : CwIs<cw_u64> {};

// Every library has its own complex<T>, so recognise one by its imag() and its size.
template <template <class> class CwC, class CwT>
struct CwElement<CwC<CwT>, std::enable_if_t<sizeof(std::declval<CwC<CwT>>().imag()) * 2 == sizeof(CwC<CwT>)>>
    : CwIs<std::is_same<CwT, float>::value    ? cw_c64
           : std::is_same<CwT, double>::value ? cw_c128
                                              : cw_unknown> {};

#define CW_ELEMENT(type, ...) \
  template <>                 \
  struct CwElement<type> : CwIs<__VA_ARGS__> {};
#define CW_VECTORS(type, dtype) \
  CW_ELEMENT(type##1, dtype, 1) \
  CW_ELEMENT(type##2, dtype, 2) CW_ELEMENT(type##3, dtype, 3) CW_ELEMENT(struct type##4, dtype, 4)
#define CW_FP8(format)                         \
  CW_ELEMENT(__nv_fp8_##format, cw_f8##format) \
  CW_ELEMENT(__nv_fp8x2_##format, cw_f8##format, 2) CW_ELEMENT(__nv_fp8x4_##format, cw_f8##format, 4)

CW_ELEMENT(bool, cw_bool)
CW_ELEMENT(float, cw_f32)
CW_ELEMENT(double, cw_f64)
CW_ELEMENT(__half, cw_f16)
CW_ELEMENT(__half2, cw_f16, 2)
CW_ELEMENT(__nv_bfloat16, cw_bf16)
CW_ELEMENT(__nv_bfloat162, cw_bf16, 2)
CW_ELEMENT(__nv_fp4x2_e2m1, cw_f4e2m1x2)
CW_ELEMENT(__nv_fp4x4_e2m1, cw_f4e2m1x2, 2)
CW_ELEMENT(dim3, cw_u32, 3)
CW_FP8(e4m3)
CW_FP8(e5m2)
CW_FP8(e8m0)
CW_VECTORS(char, cw_i8)
CW_VECTORS(uchar, cw_u8)
CW_VECTORS(short, cw_i16)
CW_VECTORS(ushort, cw_u16)
CW_VECTORS(int, cw_i32)
CW_VECTORS(uint, cw_u32)
CW_VECTORS(long, cw_i64)
CW_VECTORS(ulong, cw_u64)
CW_VECTORS(longlong, cw_i64)
CW_VECTORS(ulonglong, cw_u64)
CW_VECTORS(float, cw_f32)
CW_VECTORS(double, cw_f64)

#undef CW_ELEMENT
#undef CW_VECTORS
#undef CW_FP8

template <class CwT, class = void>
struct CwIsComplete : std::false_type {};

template <class CwT>
struct CwIsComplete<CwT, std::enable_if_t<std::is_object<CwT>::value && sizeof(CwT) != 0>> : std::true_type {};

template <class CwT>
struct CwParameter : CwElement<CwT> {
  static constexpr CwWord cw_kind = std::is_same<CwT, CUtensorMap_st>::value ? cw_tensor_map
                                    : std::is_empty<CwT>::value              ? cw_empty
                                                                             : cw_value;
  static constexpr CwWord cw_alignment = alignof(CwT);
};

// A char*, like a void*, is how C++ points at bytes of any type.
template <class CwT>
struct CwParameter<CwT*>
    : CwElement<std::conditional_t<std::is_same<std::remove_cv_t<CwT>, char>::value, void, std::remove_cv_t<CwT>>> {
  static constexpr CwWord cw_kind = std::is_function<CwT>::value ? cw_function
                                    : std::is_const<CwT>::value  ? cw_const_pointer
                                                                 : cw_pointer;
  static constexpr CwWord cw_alignment = alignof(std::conditional_t<CwIsComplete<CwT>::value, CwT, char>);
};

template <class CwT>
struct CwParameter<CwT* __restrict__> : CwParameter<CwT*> {};

typedef void (*CwShape)(void**);

// nvcc's DWARF lists a type's members only if the code needs it complete, as this pointer arithmetic does.
template <class CwT>
__device__ void cw_shape(void** cw_address) {
  CwT* cw_subject = (CwT*)*cw_address;
  *cw_address = cw_subject + 1;
}

// Whether a type is opaque, so that only DWARF can tell what it holds, and if so the cw_shape that
// makes nvcc describe it.
template <class CwT, bool CwOpaque>
struct CwLayout {
  static constexpr bool cw_opaque = CwOpaque;
  __host__ __device__ static constexpr CwShape cw_find() { return nullptr; }
};

#ifdef CW_LAYOUTS
template <class CwT>
struct CwLayout<CwT, true> {
  static constexpr bool cw_opaque = true;
  __host__ __device__ static constexpr CwShape cw_find() { return cw_shape<CwT>; }
};
#endif

template <class CwT, CwWord CwForm>
struct CwInside : CwLayout<CwT, CwForm == cw_value && (CwElement<CwT>::cw_dtype > cw_f64)> {};

template <class CwT, CwWord CwForm>
struct CwInside<CwT*, CwForm>
    : CwLayout<std::remove_cv_t<CwT>,
               CwIsComplete<CwT>::value && CwElement<std::remove_cv_t<CwT>>::cw_dtype == cw_unknown> {};

template <class CwT, CwWord CwForm>
struct CwInside<CwT* __restrict__, CwForm> : CwInside<CwT*, CwForm> {};

// One type's row of the table. probes.cpp's read_type reads the facts in this order.
struct CwRow {
  const volatile void* cw_place;  // Of a member, in a sample of its struct.
  CwShape cw_layout;
  CwWord cw_facts[9];
};

// The parts of a type that is not taken apart: none. members.cuh specialises this for structs and arrays.
template <class CwT, class = void>
struct CwParts {
  static constexpr CwWord cw_kind = CwParameter<CwT>::cw_kind;
  static constexpr CwWord cw_count = 0;
  static constexpr CwWord cw_described = 0;
  static constexpr CwWord cw_rows = 1;
  __host__ __device__ static constexpr void cw_write(CwRow*&) {}
};

// Writes a row of facts for the type, then the rows of its parts.
template <class CwT>
__host__ __device__ constexpr int cw_describe(CwRow*& cw_next, const volatile void* cw_place) {
  typedef CwParameter<CwT> CwWhole;
  typedef CwInside<CwT, CwParts<CwT>::cw_kind> CwHidden;
  *cw_next++ = {cw_place,
                CwHidden::cw_find(),
                {CwParts<CwT>::cw_kind, CwWhole::cw_dtype, CwWhole::cw_lanes, CwWhole::cw_alignment, sizeof(CwT),
                 CwParts<CwT>::cw_count, CwParts<CwT>::cw_described, CwHidden::cw_opaque, CwWhole::cw_wraps_bits}};
  CwParts<CwT>::cw_write(cw_next);
  return 0;
}

// PyTorch's packed accessors have had several names. Each is a pointer, an array of sizes and an array of strides,
// which only a derived class can see.
template <class CwT>
struct CwAccessor : CwT {
  typedef std::remove_extent_t<decltype(CwAccessor::sizes_)> cw_index;
  typedef std::remove_pointer_t<decltype(std::declval<CwT>().data())>* cw_pointer;
  static constexpr CwWord cw_rank = std::extent<decltype(CwAccessor::sizes_)>::value;
  static_assert(sizeof(CwT) == sizeof(void*) + (2 * cw_rank * sizeof(cw_index)), "an accessor of unknown layout");
};

// Its two parts are the pointer's type and an index's.
template <class CwT>
struct CwParts<CwT, decltype(std::declval<typename CwT::PtrType>(), std::declval<CwT>().data(),
                             std::declval<CwT>().transpose(0, 0), void(std::declval<CwT>().stride(0)))> {
  static constexpr CwWord cw_kind = cw_accessor;
  static constexpr CwWord cw_count = CwAccessor<CwT>::cw_rank;
  static constexpr CwWord cw_described = 2;
  static constexpr CwWord cw_rows = 3;
  __host__ __device__ static constexpr void cw_write(CwRow*& cw_next) {
    cw_describe<typename CwAccessor<CwT>::cw_pointer>(cw_next, nullptr);
    cw_describe<typename CwAccessor<CwT>::cw_index>(cw_next, nullptr);
  }
};

template <class... CwTs>
struct CwRows : std::integral_constant<CwWord, 0> {};

template <class CwT, class... CwTs>
struct CwRows<CwT, CwTs...> : std::integral_constant<CwWord, CwParts<CwT>::cw_rows + CwRows<CwTs...>::value> {};

template <class CwSubject, class... CwTs>
struct CwProbe {
  CwSubject* cw_subject;
  CwWord cw_count;
  CwRow cw_rows[1 + CwRows<CwTs...>::value];
};

// An address, the number of types, and the rows of each.
template <class... CwTs, class CwSubject>
__host__ __device__ constexpr CwProbe<CwSubject, CwTs...> cw_tabulate(CwSubject* cw_subject) {
  CwProbe<CwSubject, CwTs...> cw_table{cw_subject, sizeof...(CwTs), {}};
  CwRow* cw_next = cw_table.cw_rows;
  const int cw_in_order[] = {0, cw_describe<CwTs>(cw_next, nullptr)...};
  (void)cw_in_order, (void)cw_next;
  return cw_table;
}

template <class... CwTs>
__host__ __device__ constexpr auto cw_probe(void (*cw_kernel)(CwTs...)) {
  return cw_tabulate<CwTs...>(cw_kernel);
}

// A variable is described as a pointer to it would be.
template <class CwT>
__host__ __device__ constexpr auto cw_probe_variable(CwT* cw_variable) {
  return cw_tabulate<CwT*>(cw_variable);
}

// A constant that a contract asks for: its kind (0 for signed, 1 for a float, 2 for unsigned), and its value.
struct CwAnswer {
  CwWord cw_kind;
  long long cw_integer;
  double cw_real;
};

template <class CwT>
__host__ __device__ constexpr CwAnswer cw_answer(CwT cw_value, std::true_type) {
  return {1, 0, static_cast<double>(cw_value)};
}

template <class CwT>
__host__ __device__ constexpr CwAnswer cw_answer(CwT cw_value, std::false_type) {
  return {static_cast<double>(cw_value) > 0 ? 2U : 0U, static_cast<long long>(cw_value), 0};
}

// Unary plus makes a class take its conversion.
template <class CwT>
__host__ __device__ auto cw_is_real(CwT cw_value, int) -> typename std::is_floating_point<decltype(+cw_value)>::type;

template <class CwT>
__host__ __device__ std::false_type cw_is_real(CwT, long);

template <class CwT>
__host__ __device__ constexpr CwAnswer cw_ask(CwT cw_value) {
  return cw_answer(cw_value, decltype(cw_is_real(cw_value, 0))());
}

// Of overloads that take a CwRank, the one with the highest number wins.
template <int CwNumber>
struct CwRank : CwRank<CwNumber - 1> {};

template <>
struct CwRank<0> {};
