// Answers pinproof's cases. It is compiled in a scratch copy of each side.
#include <iostream>
#include <string>
#include <typeinfo>

// Call your code here. The input and the result are JSON, on one line.
static std::string answer(const std::string & input) {
    return input;
}

int main() {
    // Each line is {"id":NUMBER,"input":JSON}.
    for (std::string line; std::getline(std::cin, line);) {
        const size_t comma = line.find(','), input = line.find(':', comma) + 1;
        std::string reply;
        try {
            reply = "\"output\":" + answer(line.substr(input, line.size() - input - 1));
        } catch (const std::exception & error) {
            reply = "\"error\":\"" + std::string(typeid(error).name()) + "\"";
        }
        std::cout << line.substr(0, comma + 1) << reply << "}" << std::endl;
    }
}
