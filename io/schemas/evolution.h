#pragma once

#include <string>
#include <vector>

#include "io/position.h"
#include "io/schemas/outline.h"

// A topic's columns are one outline, into which each of its schemas is merged. A field keeps the
// name that it had there first, whatever later schemas call it.
namespace flowjit::io::schemas {

// How the values of one schema are spelled to fit the merged outline.
struct Naming {
  TypeKind kind = TypeKind::Json;
  std::vector<std::string> keys;  // For each slot of a record: `"name":`.
  std::vector<Naming> parts;      // For each slot. Without any, all inside keeps its own names.
  std::string fallbacks;          // The members that the record lacks, each after a comma.
};

// Where no type holds both, the merged one stays if it `is_in_use`, and otherwise becomes `json`.
void merge(Outline& merged, const Outline& added, bool is_in_use);
// Of a value that is the one or the other.
Outline either(Outline one, Outline other);
// `written` has been merged.
Naming naming_of(const Outline& merged, const Outline& written);

Type type_of(const Outline& outline);
size_t count_slots(const Outline& outline);
// Whether merging could have made the one of the other.
bool widens_to(Type narrow, Type wide);

void save(const Outline& outline, PositionWriter& out);
Outline load_outline(PositionReader& in);

}  // namespace flowjit::io::schemas
