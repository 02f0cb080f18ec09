// Keeps a running total while its column widens, and then while its query changes.
//
//   c++ -std=c++20 changing_job.cpp $(pkg-config --cflags --libs flowjit)
#include <flowjit/flowjit.hpp>
#include <iostream>

int main() try {
  const flowjit::Query query("window global total = sum(x)");
  flowjit::Instance first(flowjit::Program(query, flowjit::Options().column("x", {FLOWJIT_INT})));
  first.push_row(10);
  first.widen(flowjit::Program(query, flowjit::Options().column("x", {FLOWJIT_FLOAT})));
  first.push_row(2.5);
  const std::string saved = first.snapshot();

  flowjit::Instance second(flowjit::Program("where x < 100 | window global total = sum(x)",
                                            flowjit::Options().schemas_from_snapshot(saved)));
  std::cout << second.restore(saved, flowjit::Options().upgrade());
  second.push_row(500.0);
  second.push_row(1.0);
  second.finish();
  while (const auto rows = second.pull()) std::cout << rows->get<double>(0, "total") << "\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
