// Upserts JSON Lines by their field `id`, then prints each row's `user.name`.

#include <arrow/array/array_binary.h>
#include <varlake/table.h>

#include <iostream>
#include <string>

namespace {

arrow::Status Run(const std::string& table, const std::string& input) {
  ARROW_ASSIGN_OR_RAISE(const auto summary, varlake::Write(table, {input}, {.key = "id"}));
  std::cout << summary.inserted << " inserted, " << summary.updated << " updated\n";

  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        varlake::Scan({table}, {.select = "data:user.name::string as name"}));
  for (const auto& next : *reader) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, next);
    const arrow::StringArray names(batch->column(0)->data());
    for (const auto name : names) std::cout << name.value_or("(no name)") << '\n';
  }
  return arrow::Status::OK();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: upsert_and_scan TABLE INPUT\n";
    return 2;
  }
  const arrow::Status status = Run(argv[1], argv[2]);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
