// GPT-2 with its kernels inside the program: gpt2_generate FOLDER COUNT TOKEN... prints the tokens, and COUNT more.
#include <iostream>
#include <string>
#include <vector>

#include "checkpoint.h"
#include "gpt2.hpp"
#include "gpt2_embedded.h"

namespace {

// Its calls keep the weights, the caches and the activations alive.
cw::Graph record_step(const Checkpoint& model, DLDevice device, const cw::Tensor& tokens, const cw::Tensor& position) {
  const Gpt2Kernels k(gpt2_embedded_open());
  const cw::LaunchOptions options;
  const auto empty = [&](const cw::Axes& shape) { return cw::Tensor::allocate<float>(shape, device); };
  const cw::Tensor words = model.load("wte.weight");
  const int64_t vocabulary = words.view().shape[0], context = tokens.view().shape[0];
  const int64_t d = model.size("n_embd"), heads = model.size("n_head");
  const double eps = model.epsilon();
  const cw::Tensor x = empty({d}), normed = empty({d}), logits = empty({vocabulary});

  std::vector<cw::Call> calls;
  const auto call = [&](const auto& kernel, const auto&... args) { calls.push_back(kernel.prepare(options, args...)); };

  call(k.embed, tokens, position, words, model.load("wpe.weight"), x);
  for (int i = 0; i < model.size("n_layer"); ++i) {
    const std::string layer = "h." + std::to_string(i) + ".";
    const auto gain = [&](const char* name) { return model.load(layer + name + ".weight"); };
    const auto matrix = [&](const char* name) { return model.load(layer + name + ".weight", true); };
    const auto bias = [&](const char* name) { return model.load(layer + name + ".bias"); };
    call(k.block, x, position, eps, empty({heads, context, d / heads}), empty({heads, context, d / heads}),
         gain("ln_1"), bias("ln_1"), matrix("attn.c_attn"), bias("attn.c_attn"), matrix("attn.c_proj"),
         bias("attn.c_proj"), gain("ln_2"), bias("ln_2"), matrix("mlp.c_fc"), bias("mlp.c_fc"), matrix("mlp.c_proj"),
         bias("mlp.c_proj"));
  }
  call(k.layernorm, x, model.load("ln_f.weight"), model.load("ln_f.bias"), eps, normed);
  call(k.linear, normed, words, cw::none, logits);
  call(k.choose, logits, tokens, position);
  return cw::Graph(calls);
}

int32_t number(const std::string& text, const std::string& what, int64_t least, int64_t most) {
  const bool is_number = !text.empty() && text.size() < 10 && text.find_first_not_of("0123456789") == std::string::npos;
  if (is_number && std::stoi(text) >= least && std::stoi(text) <= most) return std::stoi(text);
  throw std::runtime_error(what + " is " + text + ", but must be from " + std::to_string(least) + " to " +
                           std::to_string(most));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) {
    std::cerr << "usage: gpt2_generate FOLDER COUNT TOKEN...\n";
    return 2;
  }
  const DLDevice device = cw::gpu_count() > 0 ? cw::cuda() : cw::cpu();
  const Checkpoint model(argv[1], device);
  const int context = model.size("n_positions"), given = argc - 3;
  if (given >= context) {
    throw std::runtime_error("the prompt has " + std::to_string(given) + " tokens, but must have 1 to " +
                             std::to_string(context - 1));
  }
  const int total = given + number(argv[2], "COUNT", 1, context - given);
  std::vector<int32_t> ids(context, -1);
  for (int i = 0; i < given; ++i) ids[i] = number(argv[3 + i], "a token", 0, model.size("vocab_size") - 1);

  const int32_t first = 0;
  const cw::Tensor tokens = cw::Tensor::from_host(ids.data(), {context}, device);
  const cw::Graph step = record_step(model, device, tokens, cw::Tensor::from_host(&first, {}, device));
  for (int i = 1; i < total; ++i) step();

  tokens.copy_to_host(ids.data(), ids.size() * sizeof(int32_t));
  for (int i = 0; i < total; ++i) std::cout << ids[i] << (i + 1 < total ? ' ' : '\n');
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
