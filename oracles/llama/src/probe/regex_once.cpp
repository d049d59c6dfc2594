#include "regex_once.h"

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE <= 15
template class std::__detail::_Compiler<std::regex_traits<char>>;
#endif
