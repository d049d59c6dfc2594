// All that our vocabulary's tokenizer needs of src/unicode.cpp, which is slow to compile. Weak, so
// that the real one wins if a tree needs more of that file and the build is widened.
#include <cstddef>

__attribute__((weak)) std::size_t unicode_len_utf8(char lead) {
    const unsigned char byte = static_cast<unsigned char>(lead);
    return byte >= 0xF0 ? 4 : byte >= 0xE0 ? 3 : byte >= 0xC0 ? 2 : 1;
}
