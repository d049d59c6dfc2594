// libstdc++'s regex compiler takes seconds to instantiate, in every file that builds a std::regex.
// This leaves the work to regex_once.cpp, whose one object serves every tree.
#pragma once

#include <regex>

#ifdef __GLIBCXX__
extern template class std::__detail::_Compiler<std::regex_traits<char>>;
// Only byte-pair tokenizers use wide patterns, and the probes' vocabulary is not one.
extern template class std::__detail::_Compiler<std::regex_traits<wchar_t>>;
#endif
