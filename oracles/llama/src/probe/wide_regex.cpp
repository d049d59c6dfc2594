// What regex_once.h leaves out of every unit and only byte-pair tokenizers need.
#include <regex>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE <= 15
template class std::__detail::_Compiler<std::regex_traits<wchar_t>>;
#endif
