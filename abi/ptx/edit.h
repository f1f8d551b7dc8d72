// Edits to a tree whose bodies are parsed. Each leaves a statement's text and form in agreement, and the statements
// that it does not touch on their lines. A tree must not be read while it is edited.
#pragma once

#include <functional>

#include "abi/ptx/lexer.h"
#include "abi/ptx/syntax.h"

namespace crosswarp::ptx {

// Drops the statements for which `keep` is false, in bodies too. It goes in source order, and `keep` may replace the
// statement that it is given.
void filter_statements(Module& module, const std::function<bool(Statement&)>& keep);

// Gives the statement another text. A function keeps its body.
void rewrite(Statement& statement, std::string text);

// Replaces each token of the statement, and of its body, for which `spelling` gives a text. Opcodes are left alone, as
// a function may be called `add`.
void respell(Statement& statement, const std::function<std::optional<std::string>(const Token&)>& spelling);

// Adds the statement on the line after the module's last. Its tokens keep their lines relative to each other.
void append(Module& module, Statement statement);

}  // namespace crosswarp::ptx
