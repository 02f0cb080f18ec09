#pragma once

// Families for the compiled engine's fast paths, which random queries on short inputs seldom take.

#include "tests/properties/draft.h"

namespace flowjit::properties {

// Arithmetic and filters, eight rows at once, with rows among them that fail.
Scenarios wide_rows(Random& random);
// Frames of rows with no key.
Scenarios running_totals(Random& random);
Scenarios lanes(Random& random);
// Several frames, short and long, over one key's rows.
Scenarios shared_frames(Random& random);
// Quantiles and distinct counts of many values.
Scenarios order_statistics(Random& random);
// Overlapping windows with lateness, early firings and collections.
Scenarios late_slices(Random& random);
Scenarios long_lists(Random& random);
// Rows that are measured against their window's extreme, or that compete for a rank.
Scenarios bars(Random& random);
// Frames and lookups with so much state that the loop fetches it ahead.
Scenarios large_state(Random& random);
// Joins that hold many more rows than each one matches.
Scenarios narrow_joins(Random& random);

}  // namespace flowjit::properties
