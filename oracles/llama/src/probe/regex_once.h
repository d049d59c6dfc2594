// libstdc++'s regex compiler takes seconds to instantiate, in every file that builds a std::regex.
// This leaves the work to regex_once.cpp, whose one object serves every tree.
#pragma once

#include <regex>

// The class is internal, so this holds only for the releases that are known to have it.
#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE <= 15
extern template class std::__detail::_Compiler<std::regex_traits<char>>;
// Only byte-pair tokenizers use wide patterns, so wide_regex.cpp is built only for a user's model.
extern template class std::__detail::_Compiler<std::regex_traits<wchar_t>>;
#endif
