// The server's web page without any asset, for trees whose own generator fails when it is given none.
#pragma once

#include <array>
#include <string>

struct llama_ui_asset {
    std::string name;
};

inline std::array<llama_ui_asset, 0> llama_ui_get_assets() {
    return {};
}
