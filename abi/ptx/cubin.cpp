// A cubin is an ELF file. The section .nv.info.NAME describes an entry, in the attributes that `cuobjdump -elf` lists.
#include "abi/ptx/cubin.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "abi/base/error.h"

namespace crosswarp {
namespace {

struct Attribute {
  uint8_t format;
  uint8_t kind;
  uint16_t size;  // Of what follows, if the format is kSized.
};

constexpr uint8_t kSized = 4;
constexpr uint8_t kRequiredBlock = 0x10;  // EIATTR_REQNTID
constexpr uint8_t kFrameSize = 0x11;      // EIATTR_FRAME_SIZE
constexpr uint8_t kRegisters = 0x2f;      // EIATTR_REGCOUNT
constexpr uint8_t kParameter = 0x17;      // EIATTR_KPARAM_INFO
constexpr uint8_t kParameterV2 = 0x45;    // EIATTR_KPARAM_INFO_V2

struct ParameterInfo {
  uint32_t index;
  uint16_t ordinal;
  uint16_t offset;
  uint32_t packed;  // The size is in bits 18 to 31, or for kParameterV2 in bits 0 to 15.
};

std::string_view part_of(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) fail(Code::kPackage, "the cubin is cut short");
  return bytes.substr(offset, size);
}

template <class Record>
Record read_at(std::string_view bytes, uint64_t offset = 0) {
  Record record;
  std::memcpy(&record, std::to_address(part_of(bytes, offset, sizeof record).begin()), sizeof record);
  return record;
}

void read_attribute(uint8_t kind, std::string_view value, ptx::Entry& entry) {
  if (kind == kRequiredBlock) {
    const auto [x, y, z] = read_at<std::array<uint32_t, 3>>(value);
    entry.required_block = {x, y, z};
  } else if (kind == kParameter || kind == kParameterV2) {
    const auto info = read_at<ParameterInfo>(value);
    if (info.ordinal >= entry.parameters.size()) entry.parameters.resize(info.ordinal + size_t{1});
    entry.parameters[info.ordinal] = {.name = formatted("{}_param_{}", entry.name, info.ordinal),
                                      .offset = info.offset,
                                      .size = kind == kParameter ? info.packed >> 18 : info.packed & 0xffff};
  }
}

void for_each_attribute(std::string_view attributes, auto visit) {
  for (size_t at = 0; at < attributes.size();) {
    const auto attribute = read_at<Attribute>(attributes, at);
    at += sizeof attribute;
    if (attribute.format != kSized) continue;
    visit(attribute.kind, part_of(attributes, at, attribute.size));
    at += attribute.size;
  }
}

ptx::Entry read_entry(std::string_view name, std::string_view attributes) {
  ptx::Entry entry{.name = std::string(name)};
  for_each_attribute(attributes, [&](uint8_t kind, std::string_view value) { read_attribute(kind, value, entry); });
  return entry;
}

template <class Record>
void change_at(std::string& bytes, uint64_t offset, auto change) {
  auto record = read_at<Record>(bytes, offset);
  change(record);
  std::memcpy(&bytes[offset], &record, sizeof record);
}

class Sections {
 public:
  explicit Sections(std::string_view cubin) : cubin_(cubin), header_(read_at<Elf64_Ehdr>(cubin)) {
    if (!cubin.starts_with(ELFMAG)) fail(Code::kPackage, "the cubin is no ELF file");
  }

  size_t count() const { return header_.e_shnum; }
  Elf64_Shdr at(size_t i) const { return read_at<Elf64_Shdr>(cubin_, header_.e_shoff + (i * sizeof(Elf64_Shdr))); }
  std::string_view contents(size_t i) const { return part_of(cubin_, at(i).sh_offset, at(i).sh_size); }
  std::string_view name(size_t i) const { return text(header_.e_shstrndx, at(i).sh_name); }

  // One string of a section of strings.
  std::string_view text(size_t section, size_t start) const {
    const std::string_view strings = contents(section);
    return part_of(strings, start, strings.find('\0', start) - start);
  }

 private:
  std::string_view cubin_;
  Elf64_Ehdr header_;
};

}  // namespace

std::vector<ptx::Entry> read_cubin_entries(std::string_view cubin) {
  constexpr std::string_view kPrefix = ".nv.info.";
  const Sections sections(cubin);
  std::vector<ptx::Entry> entries;
  for (size_t i = 0; i < sections.count(); ++i) {
    const std::string_view name = sections.name(i);
    if (name.starts_with(kPrefix)) entries.push_back(read_entry(name.substr(kPrefix.size()), sections.contents(i)));
  }
  return entries;
}

CubinResources read_cubin_resources(std::string_view cubin) {
  const Sections sections(cubin);
  CubinResources resources;
  for (size_t i = 0; i < sections.count(); ++i) {
    const std::string_view name = sections.name(i);
    if (name.starts_with(".nv.shared.")) resources.shared_bytes += sections.at(i).sh_size;
    if (name != ".nv.info") continue;
    // Each of these is a symbol's index, and a number.
    for_each_attribute(sections.contents(i), [&](uint8_t kind, std::string_view value) {
      uint32_t& most = kind == kRegisters ? resources.registers : resources.stack_bytes;
      if (kind == kRegisters || kind == kFrameSize) most = std::max(most, read_at<uint32_t>(value, sizeof(uint32_t)));
    });
  }
  return resources;
}

std::string without_ptx_text(std::string cubin) {
  const Sections sections(cubin);
  std::optional<Elf64_Shdr> text;
  uint64_t alignment = alignof(Elf64_Shdr);
  for (size_t i = 0; i < sections.count(); ++i) {
    if (sections.name(i).starts_with(".nv_debug_ptx_txt")) text = sections.at(i);
    if (sections.at(i).sh_type != SHT_NOBITS) alignment = std::max(alignment, sections.at(i).sh_addralign);
  }
  if (!text) return cubin;
  const uint64_t begin = text->sh_offset;
  const uint64_t size = part_of(cubin, begin, text->sh_size).size();
  const uint64_t cut = size - (size % alignment);
  const auto move = [&](uint64_t& offset) { offset -= offset >= begin + size ? cut : 0; };
  const auto header = read_at<Elf64_Ehdr>(cubin);
  for (size_t i = 0; i < header.e_shnum; ++i) {
    change_at<Elf64_Shdr>(cubin, header.e_shoff + (i * sizeof(Elf64_Shdr)), [&](Elf64_Shdr& section) {
      // From sm_100 on, two sections are these same bytes.
      if (section.sh_offset == begin && section.sh_size == size && section.sh_type != SHT_NOBITS) section.sh_size = 0;
      move(section.sh_offset);
    });
  }
  for (size_t i = 0; i < header.e_phnum; ++i)
    change_at<Elf64_Phdr>(cubin, header.e_phoff + (i * sizeof(Elf64_Phdr)), [&](Elf64_Phdr& it) { move(it.p_offset); });
  change_at<Elf64_Ehdr>(cubin, 0, [&](Elf64_Ehdr& it) { move(it.e_shoff), move(it.e_phoff); });
  return cubin.replace(begin, size, size - cut, '\0');
}

bool has_cubin_symbol(std::string_view cubin, std::string_view name) {
  const Sections sections(cubin);
  for (size_t i = 0; i < sections.count(); ++i) {
    if (sections.at(i).sh_type != SHT_SYMTAB) continue;
    const std::string_view table = sections.contents(i);
    for (size_t at = 0; at < table.size(); at += sizeof(Elf64_Sym)) {
      const auto symbol = read_at<Elf64_Sym>(table, at);
      if (symbol.st_shndx != SHN_UNDEF && sections.text(sections.at(i).sh_link, symbol.st_name) == name) return true;
    }
  }
  return false;
}

}  // namespace crosswarp
