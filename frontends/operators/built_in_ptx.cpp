#include "frontends/operators/built_in_ptx.h"

#include "abi/base/dtype.h"

namespace crosswarp {
namespace {

constexpr std::string_view kRegisters = R"(
.reg .pred %p, %q, %live;
.reg .b16 %h;
.reg .b32 %w, %v, %t, %threads, %lane, %apart, %lanes, %place, %other;
.reg .f32 %a_f32, %b_f32;
.reg .f64 %a_f64, %b_f64;
.reg .b64 %a_s64, %b_s64, %x, %y, %i, %count, %step, %rest, %next, %n, %at, %from, %to, %j, %k;
)";

// A value is held in the register of its family: as an f32, an f64, or a 64-bit integer.
DType family_of(DType dtype) {
  if (is_integer(dtype)) return dtype == DType::U64 ? dtype : DType::I64;
  return dtype == DType::F64 ? dtype : DType::F32;
}

std::string type_of(DType dtype) {
  return formatted("{}{}", is_float(dtype) ? 'f' : is_signed(dtype) ? 's' : 'u', 8 * size_of(dtype));
}

std::string register_of(char name, DType family) {
  return formatted("%{}_{}", name, is_float(family) ? type_of(family) : "s64");
}

class EntryWriter {
 public:
  EntryWriter(const BuiltIn& step, size_t axes) : step_(step), axes_(axes) {}

  std::string write() {
    const bool fills = step_.kind == BuiltIn::Kind::kFill;
    const bool scales = step_.kind == BuiltIn::Kind::kScale;
    const bool sums = step_.kind == BuiltIn::Kind::kSum;
    line(".visible .entry {}(.param .{} x,", step_.entry_name(axes_),
         fills ? formatted("b{}", 8 * size_of(step_.x)) : "u64");
    if (scales) line(".param .{} by,", step_.by_is_tensor ? "u64" : type_of(step_.by));
    if (sums) line(".param .s64 k, .param .s64 k_stride, .param .s32 lane_bits, .param .s32 are_neighbours,");
    line(".param .u64 y, .param .s64 count");
    for (size_t axis = 0; axis < axes_; ++axis) line(", .param .s64 n{0}, .param .s64 x{0}, .param .s64 y{0}", axis);
    line(") {{{}", kRegisters);
    if (!fills) line("ld.param.u64 %x, [x]; cvta.to.global.u64 %x, %x;");
    line("ld.param.u64 %y, [y]; cvta.to.global.u64 %y, %y; ld.param.s64 %count, [count];");
    line("mov.u32 %t, %tid.x; mov.u32 %threads, %ntid.x; mov.u32 %w, %ctaid.x;");
    sums ? write_sum() : write_elementwise(fills, scales);
    line("done: ret;\n}}");
    return text_;
  }

 private:
  template <class... Args>
  void line(std::format_string<const Args&...> format, const Args&... arguments) {
    text_ += formatted(format, arguments...) + "\n";
  }

  // In what a product or a sum is computed.
  DType working_family() const {
    const bool by_is_float = step_.kind == BuiltIn::Kind::kScale && is_float(step_.by);
    if (is_float(step_.x))
      return step_.y == DType::F64 || (by_is_float && step_.by == DType::F64) ? DType::F64 : family_of(step_.x);
    const bool needs_floats = by_is_float || (step_.kind == BuiltIn::Kind::kScale && is_float(step_.y));
    return needs_floats ? DType::F64 : family_of(step_.x);
  }

  void write_elementwise(bool fills, bool scales) {
    const size_t bits = 8 * size_of(step_.y);
    const std::string_view raw = bits == 64 ? "%a_s64" : bits == 32 ? "%v" : "%h";
    const DType family = scales ? working_family() : family_of(step_.x);
    line("mul.wide.u32 %i, %w, %threads; cvt.u64.u32 %n, %t; add.s64 %i, %i, %n;");
    line("mov.u32 %w, %nctaid.x; mul.wide.u32 %step, %w, %threads;");
    if (fills) line("ld.param.b{} {}, [x];", bits, raw);
    if (scales && step_.by_is_tensor) {
      line("ld.param.u64 %at, [by]; cvta.to.global.u64 %at, %at;");
      load('b', step_.by, "%at", family);
    } else if (scales) {
      line("ld.param.{} {}, [by];", type_of(step_.by), register_of('b', family));
    }
    line("again: setp.ge.s64 %p, %i, %count; @%p bra done;");
    locate(!fills);
    if (!scales && step_.x == step_.y) {
      if (!fills) line("ld.global.b{} {}, [%from];", bits, raw);
      line("st.global.b{} [%to], {};", bits, raw);
    } else {
      load('a', step_.x, "%from", family);
      if (scales)
        line("mul.{0}.{1} {2}, {2}, {3};", is_float(family) ? "rn" : "lo", type_of(family), register_of('a', family),
             register_of('b', family));
      store(family);
    }
    line("add.s64 %i, %i, %step; bra again;");
  }

  // Each of a sum's threads adds every so many elements, and then they add their results in a tree.
  void write_sum() {
    const DType family = working_family();
    const std::string type = type_of(family);
    const std::string a = register_of('a', family);
    const std::string b = register_of('b', family);
    const std::string add = formatted("add{0}.{1} {2}, {2}, {3};", is_float(family) ? ".rn" : "", type, a, b);
    line(".shared .align 8 .b8 partial[8192];");
    line(
        "ld.param.s32 %v, [lane_bits]; shl.b32 %lanes, 1, %v; shr.u32 %apart, %threads, %v; mul.wide.u32 %i, %w, "
        "%apart;");
    line("ld.param.s32 %w, [are_neighbours]; setp.ne.s32 %q, %w, 0; selp.b32 %w, %lanes, %apart, %q;");
    line("div.u32 %place, %t, %w; rem.u32 %other, %t, %w; selp.b32 %lane, %other, %place, %q;");
    line("selp.b32 %w, %place, %other, %q; selp.b32 %apart, 1, %apart, %q;");
    line("cvt.u64.u32 %n, %w; add.s64 %i, %i, %n; setp.lt.s64 %live, %i, %count;");
    line("mov.b{} {}, 0; mov.b64 %to, %y; @!%live bra tree;", 8 * size_of(family), a);
    locate(true);
    line("ld.param.s64 %k, [k]; ld.param.s64 %step, [k_stride]; mul.lo.s64 %step, %step, {};", size_of(step_.x));
    line("cvt.u64.u32 %j, %lane; cvt.u64.u32 %n, %lanes;");
    line("again: setp.ge.s64 %p, %j, %k; @%p bra tree; mad.lo.s64 %at, %j, %step, %from;");
    load('b', step_.x, "%at", family);
    line("{} add.s64 %j, %j, %n; bra again;", add);
    line("tree: mov.u32 %place, partial; mad.lo.u32 %place, %t, 8, %place;");
    line("halve: shr.u32 %lanes, %lanes, 1; setp.eq.u32 %p, %lanes, 0; @%p bra last;");
    line("sub.u32 %w, %lane, %lanes; setp.lt.u32 %p, %w, %lanes; @%p st.shared.{} [%place], {}; bar.sync 0;", type, a);
    line("setp.ge.u32 %p, %lane, %lanes; mul.lo.u32 %w, %lanes, %apart; mad.lo.u32 %other, %w, 8, %place;");
    line("@!%p ld.shared.{} {}, [%other]; @!%p {} bra halve;", type, b, add);
    line("last: setp.eq.and.u32 %p, %lane, 0, %live; @!%p bra done;");
    store(family);
  }

  // Finds the addresses of element %i.
  void locate(bool has_x) {
    line("mov.b64 %rest, %i; mov.b64 %from, 0; mov.b64 %to, 0;");
    for (size_t axis = axes_; axis-- > 0;) {
      if (axis > 0) {
        line("ld.param.s64 %n, [n{0}]; setp.eq.s64 %p, %n, 1; @%p bra past{0}; div.u64 %next, %rest, %n;", axis);
        line("mul.lo.s64 %n, %next, %n; sub.s64 %rest, %rest, %n;");
      }
      line("ld.param.s64 %n, [x{0}]; mad.lo.s64 %from, %rest, %n, %from;", axis);
      line("ld.param.s64 %n, [y{0}]; mad.lo.s64 %to, %rest, %n, %to;", axis);
      if (axis > 0) line("mov.b64 %rest, %next; past{}:", axis);
    }
    if (has_x) line("mad.lo.s64 %from, %from, {}, %x;", size_of(step_.x));
    line("mad.lo.s64 %to, %to, {}, %y;", size_of(step_.y));
  }

  void load(char name, DType dtype, std::string_view address, DType family) {
    const std::string own = register_of(name, family_of(dtype));
    if (dtype == DType::F16) {
      line("ld.global.b16 %h, [{}]; cvt.f32.f16 {}, %h;", address, own);
    } else if (dtype == DType::BF16) {
      line("ld.global.u16 %w, [{}]; shl.b32 %w, %w, 16; mov.b32 {}, %w;", address, own);
    } else {
      line("ld.global.{} {}, [{}];", type_of(dtype), own, address);
    }
    convert(name, family_of(dtype), family);
  }

  void convert(char name, DType from, DType to) {
    if (from == to || (is_integer(from) && is_integer(to))) return;
    const std::string_view rounding = is_integer(to) ? ".rzi" : from == DType::F32 ? "" : ".rn";
    line("cvt{}.{}.{} {}, {};", rounding, type_of(to), type_of(from), register_of(name, to), register_of(name, from));
  }

  // Stores register a at %to.
  void store(DType family) {
    const std::string a = register_of('a', family);
    if (step_.y == DType::Bool) {
      line("setp.{}.{} %p, {}, {};", is_float(family) ? "neu" : "ne", type_of(family), a,
           is_float(family) ? "0.0" : "0");
      return line("selp.b16 %h, 1, 0, %p; st.global.u8 [%to], %h;");
    }
    if (step_.y == DType::F16) return line("cvt.rn.f16.{} %h, {}; st.global.b16 [%to], %h;", type_of(family), a);
    convert('a', family, family_of(step_.y));
    if (step_.y != DType::BF16)
      return line("st.global.{} [%to], {};", type_of(step_.y), register_of('a', family_of(step_.y)));
    // To nearest even, by hand, since sm_70 has no such cvt.
    line("mov.b32 %w, %a_f32; bfe.u32 %v, %w, 16, 1; add.u32 %w, %w, %v; add.u32 %w, %w, 0x7FFF; shr.u32 %w, %w, 16;");
    line("setp.nan.f32 %p, %a_f32, %a_f32; selp.b32 %w, 0x7FC0, %w, %p; st.global.u16 [%to], %w;");
  }

  const BuiltIn& step_;
  size_t axes_;
  std::string text_;
};

}  // namespace

std::string built_in_entry(const BuiltIn& step, size_t axes) { return EntryWriter(step, axes).write(); }

}  // namespace crosswarp
