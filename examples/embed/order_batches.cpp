// Ships each shop's orders in twos, or at midnight.
//
//   c++ -std=c++20 order_batches.cpp $(pkg-config --cflags --libs flowjit)
#include <flowjit/flowjit.hpp>
#include <iostream>
#include <vector>

using namespace std::chrono;
using flowjit::Field;

struct Order {
  flowjit::Timestamp ts;
  std::string shop;
  double amount;
};

constexpr flowjit::Fields kOrder{Field{"ts", &Order::ts}, Field{"shop", &Order::shop},
                                 Field{"amount", &Order::amount}};

constexpr const char* kQuery = R"(
  time ts
  key by shop
  window count 2 timeout 1d orders = count(), total = sum(with_tax(amount))
)";

int main() try {
  flowjit::Options options;
  options.schema(kOrder).function("with_tax", [](double amount) { return amount * 1.2; });
  const flowjit::Program program(kQuery, options);

  flowjit::Instance instance(program);
  instance.on_result([](const flowjit::Rows& rows) {
    for (size_t row = 0; row < rows.size(); ++row) {
      std::cout << rows.get<std::string_view>(row, "shop") << ": "
                << rows.get<int64_t>(row, "orders") << " orders, " << rows.get<double>(row, "total")
                << "\n";
    }
  });

  const sys_days day = 2024y / March / 1;
  const std::vector<Order> orders{
      {day + 9h, "north", 10}, {day + 10h, "south", 5}, {day + 11h, "north", 20}};
  instance.push(kOrder, orders);
  instance.push_row(day + 25h, "north", 40.0);  // Midnight has passed, so south's order ships.
  instance.finish();
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
