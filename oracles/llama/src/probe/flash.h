// Flash attention was a flag before it became a type. The first overload wins where it compiles.
#pragma once

namespace pinproof::drift {

template <typename Params>
auto set_flash(Params & params, bool is_on, int) -> decltype(void(params.flash_attn_type)) {
    using type = decltype(params.flash_attn_type);
    params.flash_attn_type = is_on ? type::LLAMA_FLASH_ATTN_TYPE_ENABLED : type::LLAMA_FLASH_ATTN_TYPE_DISABLED;
}

template <typename Params>
void set_flash(Params & params, bool is_on, long) {
    params.flash_attn = is_on;
}

}  // namespace pinproof::drift
