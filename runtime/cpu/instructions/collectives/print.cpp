// The CPU device's vprintf. It is called by running kernels, from any worker thread.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>

#include "runtime/cpu/bounds/bounds_checker.h"
#include "runtime/cpu/check/block_checker.h"
#include "runtime/cpu/check/buffer.h"
#include "runtime/cpu/instructions/collectives/collectives.h"

namespace crosswarp::cpu {
namespace {

// Of a width or a precision. The C library may need that much of the fiber's stack.
constexpr int kMaxField = 4096;

struct Pointer {
  uint64_t address;
  uint64_t origin;
};

// Reads a kernel's memory, within the bounds that the kernel has.
class Reader {
 public:
  Reader(const Thread& thread, int32_t line) : thread_(thread), line_(line) {}

  template <class T>
  T read(Pointer from) const {
    check(from, sizeof(T));
    T value;
    std::memcpy(static_cast<void*>(&value), reinterpret_cast<const void*>(from.address), sizeof(T));
    return value;
  }

  std::string read_text(Pointer from, size_t limit = SIZE_MAX) const {
    if (!is_guarded()) from.address = check::without_tag(from.address);
    std::string text;
    for (bounds::Extent known; text.size() < limit; ++from.address) {
      if (!known.holds(from.address)) known = check(from, 1);
      const char next = *reinterpret_cast<const char*>(from.address);
      if (next == 0) break;
      text += next;
    }
    return text;
  }

  // Of the address `value`, which was read at `place`.
  uint64_t origin_of(uint64_t value, uint64_t place) const {
    return is_guarded() ? bounds::BoundsChecker::recall(&thread_, place, value) : 0;
  }

 private:
  bool is_guarded() const { return thread_.block->ranges != nullptr; }

  bounds::Extent check(Pointer from, uint64_t bytes) const {
    if (!is_guarded()) return {};
    const bounds::Site site{line_, check::Site::Kind::kRead, ptx::Space::kGeneric};
    return bounds::checker_of(thread_).check({thread_, site, from.address, from.origin, bytes});
  }

  const Thread& thread_;
  int32_t line_;
};

class Printer {
 public:
  Printer(const Reader& reader, std::string_view format, Pointer arguments)
      : reader_(reader), format_(format), arguments_(arguments) {}

  int32_t print(bool is_silent) {
    while (!format_.empty()) {
      const size_t plain = std::min(format_.find('%'), format_.size());
      text_ += format_.substr(0, plain);
      format_.remove_prefix(plain);
      if (!format_.empty()) convert();
    }
    if (is_silent) return used_;
    std::fwrite(text_.data(), 1, text_.size(), stdout);
    std::fflush(stdout);
    return used_;
  }

 private:
  template <class T>
  T next() {
    offset_ = (offset_ + sizeof(T) - 1) / sizeof(T) * sizeof(T);
    const T value = reader_.read<T>({arguments_.address + offset_, arguments_.origin});
    offset_ += sizeof(T);
    ++used_;
    return value;
  }

  std::string next_text(int precision) {
    const auto address = next<uint64_t>();
    if (address == 0) return "(null)";
    const uint64_t origin = reader_.origin_of(address, arguments_.address + offset_ - sizeof address);
    return reader_.read_text({address, origin}, precision < 0 ? SIZE_MAX : precision);
  }

  std::string_view take_run_of(std::string_view characters) {
    const std::string_view run = format_.substr(0, format_.find_first_not_of(characters));
    format_.remove_prefix(run.size());
    return run;
  }

  bool take(char character) {
    if (!format_.starts_with(character)) return false;
    format_.remove_prefix(1);
    return true;
  }

  int take_number() {
    if (take('*')) return std::clamp(next<int32_t>(), -kMaxField, kMaxField);
    int number = 0;
    for (const char digit : take_run_of("0123456789")) number = std::min((number * 10) + (digit - '0'), kMaxField);
    return number;
  }

  // The C library sees only a conversion that was put together here, so it can never be told %n.
  void convert() {
    const std::string_view start = format_;
    take('%');
    const std::string flags = "%" + std::string(take_run_of("-+ #0")) + "*.*";
    const int width = take_number();
    const int precision = take('.') ? take_number() : -1;
    const std::string_view size = take_run_of("hljzt");
    const char kind = format_.empty() ? '\0' : format_.front();
    take(kind);

    const auto append = [&](const std::string& conversion, auto value) {
      const std::string whole = flags + conversion;
      const size_t length = std::max(0, std::snprintf(nullptr, 0, whole.c_str(), width, precision, value));
      text_.resize(text_.size() + length);
      std::snprintf(text_.data() + text_.size() - length, length + 1, whole.c_str(), width, precision, value);
    };
    const auto is_one_of = [&](std::string_view kinds) { return kinds.find(kind) != std::string_view::npos; };

    if (kind == '%') {
      text_ += '%';
    } else if (is_one_of("diouxX") && size.find_first_not_of('h') != std::string_view::npos) {
      append(std::string("ll") + kind, next<long long>());
    } else if (is_one_of("diouxX")) {
      append(std::string(size.substr(0, 2)) + kind, next<int32_t>());
    } else if (is_one_of("aAeEfFgG")) {
      append({kind}, next<double>());
    } else if (kind == 'c') {
      append("c", next<int32_t>());
    } else if (kind == 'p') {
      append("p", next<const void*>());
    } else if (kind == 's') {
      append("s", next_text(precision).c_str());
    } else {
      text_ += start.substr(0, start.size() - format_.size());
    }
  }

  const Reader& reader_;
  std::string_view format_;  // What is left of it.
  Pointer arguments_;
  size_t offset_ = 0;
  int32_t used_ = 0;
  std::string text_;
};

}  // namespace

int32_t print(Thread* thread, int32_t line, uint64_t format, uint64_t format_origin, uint64_t arguments,
              uint64_t arguments_origin) {
  if (format == 0) return -1;
  return catching(thread, [&] {
    const Reader reader(*thread, line);
    const check::BlockChecker* block = thread->block->checker;
    return Printer(reader, reader.read_text({format, format_origin}), {arguments, arguments_origin})
        .print(block != nullptr && block->checker.manner.is_repeated);
  });
}

}  // namespace crosswarp::cpu
