// `crosswarp new`: copies a project from share/crosswarp/templates, and fills in its name.
#include <cctype>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "abi/base/error.h"
#include "abi/base/names.h"
#include "cli/commands.h"
#include "frontends/support/source_text.h"
#include "frontends/support/toolchain.h"

namespace crosswarp::cli {
namespace {

// One that suits both a package and a crate.
std::string name_for(const fs::path& folder) {
  const std::string own = (fs::absolute(folder) / "").lexically_normal().parent_path().filename();
  std::string name;
  for (const unsigned char c : own) {
    const bool is_kept = std::isalnum(c) != 0 || c == '_';
    if (is_kept || !name.ends_with('-')) name += is_kept ? static_cast<char>(std::tolower(c)) : '-';
  }
  name.erase(name.find_last_not_of('-') + 1);
  const bool is_cargos = name == "build" || name == "deps" || name == "examples" || name == "incremental";
  return is_package_name(name) && name != "crosswarp" && !is_cargos ? name : "kernels";
}

}  // namespace

void new_project(const fs::path& folder, const std::string& language) {
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
    fail(Code::kUsage, "{} is there already, but a project needs a new or empty folder", folder.native());
  const bool is_rust = language == "rust";
  std::map<fs::path, std::string> files;
  for (const std::string& part : is_rust ? std::vector{language} : std::vector<std::string>{language, "python"}) {
    const fs::path from = product_directory() / "share/crosswarp/templates" / part;
    for (const fs::path& file : fs::recursive_directory_iterator(from)) {
      if (!fs::is_regular_file(file) || file.extension() == ".pyc") continue;
      fs::path name = file.lexically_relative(from);
      std::string& text = files[name.extension() == ".in" ? name.replace_extension() : name];
      replace_all(text = read_file(file, kMaxSourceBytes), "@NAME@", name_for(folder));
      replace_all(text, "@CRATE@", nlohmann::json(crate_directory().native()).dump());
    }
  }
  for (const auto& [name, text] : files) {
    make_folders((folder / name).parent_path());
    write_file_atomically(folder / name, text);
  }
  std::cout << formatted("wrote {}: run it there with `{}`\n", folder.native(),
                         is_rust ? "cargo run" : "python3 run.py");
}

}  // namespace crosswarp::cli
