// The in-process limit: the cases on standard input, twice each, with nothing but the subject's work.
// Prints the seconds that they took.
#include "llama.h"

#include <array>
#include <chrono>
#include <iostream>
#include <random>
#include <vector>

int main(int, char ** arguments) {
    const size_t vocabulary = std::stoul(arguments[1]);
    std::vector<std::array<int, 5>> cases;
    for (std::array<int, 5> next; std::cin >> next[0] >> next[1] >> next[2] >> next[3] >> next[4];) {
        cases.push_back(next);
    }
    std::mt19937 random;
    std::normal_distribution<float> normal(0.0f, 2.0f);
    std::vector<float> pool(65536 + vocabulary);
    for (float & logit : pool) {
        logit = normal(random);
    }
    std::vector<llama_token_data> items(vocabulary);

    const auto started = std::chrono::steady_clock::now();
    for (int side = 0; side < 2; side++) {
        for (const auto & [k, top_p, min_p, temperature, seed] : cases) {
            llama_sampler * chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
            for (llama_sampler * stage :
                 {llama_sampler_init_penalties(int32_t(vocabulary), 64, 1.1f, 0.0f, 0.0f), llama_sampler_init_top_k(k),
                  llama_sampler_init_top_p(float(top_p) / 100, 1), llama_sampler_init_min_p(float(min_p) / 100, 1),
                  llama_sampler_init_temp(float(temperature) / 100), llama_sampler_init_dist(uint32_t(seed))}) {
                llama_sampler_chain_add(chain, stage);
            }
            for (int draw = 0; draw < 8; draw++) {
                const float * logits = pool.data() + random() % 65536;
                for (size_t id = 0; id < vocabulary; id++) {
                    items[id] = {llama_token(id), logits[id], 0.0f};
                }
                llama_token_data_array list = {items.data(), items.size(), -1, false};
                llama_sampler_apply(chain, &list);
                llama_sampler_accept(chain, list.data[list.selected].id);
            }
            llama_sampler_free(chain);
        }
    }
    std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count() << "\n";
}
