// Evaluates a .fll file with two inputs for each pair of numbers on standard input. It prints the library's
// version, the seconds that evaluation alone took, and the answers.

#include <fl/Headers.h>

#include <chrono>
#include <iostream>
#include <memory>
#include <vector>

int main(int, char** arguments) {
    std::unique_ptr<fl::Engine> engine(fl::FllImporter().fromFile(arguments[1]));
    std::vector<double> values, answers;
    for (double value; std::cin >> value;) values.push_back(value);

    auto start = std::chrono::steady_clock::now();
    for (size_t at = 0; at + 1 < values.size(); at += 2) {
        engine->getInputVariable(0)->setValue(values[at]);
        engine->getInputVariable(1)->setValue(values[at + 1]);
        engine->process();
        answers.push_back(engine->getOutputVariable(0)->getValue());
    }
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;

    std::cout.precision(9);
    std::cout << fl::fuzzylite::version() << '\n' << taken.count() << '\n';
    for (double answer : answers) std::cout << answer << '\n';
}
