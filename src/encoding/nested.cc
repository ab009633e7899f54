#include <numeric>
#include <utility>
#include <vector>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/ranges.h"
#include "varlake/encoding/text.h"
#include "varlake/encoding/wrappers.h"

namespace varlake::lazy {
namespace {

using arrow::Type;

/// The ranges one after another, which are copied only if they do not lie so already.
Result<ArrayPtr> ElementsIn(const LazyArray& elements, std::span<const Range> ranges) {
  int64_t first = 0;
  int64_t count = 0;
  bool has_gaps = false;
  for (const auto [start, size] : ranges) {
    if (size == 0) continue;
    if (size > kMostFlatRows - count) return Status::CapacityError("lists exceed 2^31 elements");
    if (count == 0) first = start;
    has_gaps |= start - first != count;
    count += size;
  }
  if (!has_gaps) return elements.Flatten(first, count);
  std::vector<int64_t> rows(count);
  auto next = rows.begin();
  for (const auto [start, size] : ranges) {
    std::iota(next, next + size, start);
    next += size;
  }
  return elements.Take(rows);
}

class StructArray final : public LazyArray {
 public:
  StructArray(const TypePtr& type, std::vector<LazyArrayPtr> fields, int64_t length)
      : LazyArray(Encoding::kPlain, type, length), fields_(std::move(fields)) {}

 private:
  template <typename Pick>
  Result<ArrayPtr> Assemble(int64_t length, Pick pick) const {
    arrow::ArrayVector members;
    for (const LazyArrayPtr& field : fields_) {
      ARROW_ASSIGN_OR_RAISE(members.emplace_back(), pick(*field));
    }
    return std::make_shared<arrow::StructArray>(type(), length, members, nullptr, 0);
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    return Assemble(length, [=](const LazyArray& field) { return field.Flatten(offset, length); });
  }
  Result<ArrayPtr> DoTake(Rows rows) const override {
    return Assemble(std::ssize(rows), [=](const LazyArray& field) { return field.Take(rows); });
  }

  std::vector<LazyArrayPtr> fields_;
};

class FixedSizeListArray final : public LazyArray {
 public:
  FixedSizeListArray(const TypePtr& type, LazyArrayPtr elements, int64_t size, int64_t length)
      : LazyArray(Encoding::kPlain, type, length), elements_(std::move(elements)), size_(size) {}

 private:
  Result<ArrayPtr> Assemble(int64_t length, std::span<const Range> ranges) const {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr elements, ElementsIn(*elements_, ranges));
    return std::make_shared<arrow::FixedSizeListArray>(type(), length, elements, nullptr, 0);
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    const Range all = {offset * size_, length * size_};
    return Assemble(length, {&all, 1});
  }
  Result<ArrayPtr> DoTake(Rows rows) const override {
    std::vector<Range> ranges;
    for (const int64_t row : rows) ranges.push_back({row * size_, size_});
    return Assemble(std::ssize(rows), ranges);
  }

  LazyArrayPtr elements_;
  int64_t size_;
};

class ListArray final : public LazyArray {
 public:
  struct Parts {
    LazyArrayPtr elements;
    LazyArrayPtr offsets;
    LazyArrayPtr sizes;
    LazyArrayPtr validity;
  };

  ListArray(const TypePtr& type, int64_t length, Parts parts)
      : LazyArray(Encoding::kPlain, type, length), parts_(std::move(parts)) {}

 private:
  Result<ArrayPtr> Assemble(std::span<const int64_t> offsets, const ArrayPtr& elements,
                            BufferPtr validity) const {
    // Arrow aborts the process on such a map.
    if (type()->id() == Type::MAP &&
        (elements->null_count() != 0 || elements->data()->child_data[0]->GetNullCount() != 0)) {
      return Status::Invalid("a map has a NULL key");
    }
    ARROW_ASSIGN_OR_RAISE(BufferPtr stored, OffsetsFor(*type(), offsets));
    ARROW_ASSIGN_OR_RAISE(DataPtr child, WithoutOffset(*elements));
    return arrow::MakeArray(arrow::ArrayData::Make(type(), std::ssize(offsets) - 1,
                                                   {std::move(validity), std::move(stored)},
                                                   {std::move(child)}));
  }

  Result<ArrayPtr> AssembleRanges(std::span<const Range> ranges, BufferPtr validity) const {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr elements, ElementsIn(*parts_.elements, ranges));
    std::vector<int64_t> offsets(ranges.size() + 1);
    for (size_t i = 0; i < ranges.size(); ++i) offsets[i + 1] = offsets[i] + ranges[i].size;
    return Assemble(offsets, elements, std::move(validity));
  }

  template <typename Pick>
  Result<ArrayPtr> AssembleViews(Pick pick, BufferPtr validity) const {
    ARROW_ASSIGN_OR_RAISE(const Integers starts, Integers::Of(pick(*parts_.offsets), "offsets"));
    ARROW_ASSIGN_OR_RAISE(const Integers sizes, Integers::Of(pick(*parts_.sizes), "list sizes"));
    const int64_t count = parts_.elements->length();
    std::vector<Range> ranges(starts.values.size());
    for (int64_t i = 0; i < std::ssize(ranges); ++i) {
      if (!IsSet(validity, i)) continue;
      if (starts[i] < 0 || sizes[i] < 0 || sizes[i] > count - starts[i]) {
        return Status::Invalid("a list of ", sizes[i], " from ", starts[i], " is outside the ",
                               count, " elements");
      }
      ranges[i] = {starts[i], sizes[i]};
    }
    return AssembleRanges(ranges, std::move(validity));
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityBits(parts_.validity, offset, length));
    if (parts_.sizes != nullptr) {
      return AssembleViews([=](const LazyArray& child) { return child.Flatten(offset, length); },
                           std::move(validity));
    }
    ARROW_ASSIGN_OR_RAISE(const Integers offsets,
                          ReadOffsets(*parts_.offsets, offset, length, parts_.elements->length()));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr elements,
                          parts_.elements->Flatten(offsets[0], offsets[length] - offsets[0]));
    return Assemble(offsets.values, elements, std::move(validity));
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityBits(parts_.validity, rows));
    if (parts_.sizes != nullptr) {
      return AssembleViews([=](const LazyArray& child) { return child.Take(rows); },
                           std::move(validity));
    }
    ARROW_ASSIGN_OR_RAISE(const auto ranges,
                          TakeRanges(*parts_.offsets, rows, parts_.elements->length()));
    return AssembleRanges(ranges, std::move(validity));
  }

  Parts parts_;
};

}  // namespace

Made Struct(const TypePtr& type, std::vector<LazyArrayPtr> fields, LazyArrayPtr validity,
            int64_t length) {
  if (type->id() != Type::STRUCT || type->num_fields() != std::ssize(fields)) {
    return Status::TypeError(*type, " is not a struct of ", fields.size(), " fields");
  }
  ARROW_RETURN_NOT_OK(CheckWindow(0, length));
  for (int i = 0; i < type->num_fields(); ++i) {
    ARROW_RETURN_NOT_OK(CheckLength(fields[i], length, "values of a field"));
    ARROW_ASSIGN_OR_RAISE(fields[i],
                          OfType(type->field(i)->type(), fields[i], "values of a field"));
  }
  return Masked(std::make_shared<StructArray>(type, std::move(fields), length),
                std::move(validity));
}

Made List(const TypePtr& type, LazyArrayPtr elements, LazyArrayPtr offsets, LazyArrayPtr sizes,
          LazyArrayPtr validity, int64_t length) {
  if (!arrow::is_var_length_list(type->id())) return Status::TypeError(*type, " is no list or map");
  ARROW_ASSIGN_OR_RAISE(elements, OfType(type->field(0)->type(), std::move(elements), "elements"));
  ARROW_RETURN_NOT_OK(CheckValidity(validity, length));
  if (sizes == nullptr) {
    ARROW_RETURN_NOT_OK(CheckOffsetCount(offsets, length));
  } else {
    for (const auto& [child, what] : {std::pair(offsets, "offsets"), {sizes, "list sizes"}}) {
      ARROW_RETURN_NOT_OK(CheckIntegers(child, what));
      ARROW_RETURN_NOT_OK(CheckLength(child, length, what));
    }
  }
  return std::make_shared<ListArray>(type, length,
                                     ListArray::Parts{std::move(elements), std::move(offsets),
                                                      std::move(sizes), std::move(validity)});
}

Made FixedSizeList(const TypePtr& type, LazyArrayPtr elements, LazyArrayPtr validity,
                   int64_t length) {
  if (type->id() != Type::FIXED_SIZE_LIST) return Status::TypeError(*type, " has no fixed size");
  const int64_t size = static_cast<const arrow::FixedSizeListType&>(*type).list_size();
  ARROW_RETURN_NOT_OK(CheckWindow(0, length));
  ARROW_ASSIGN_OR_RAISE(elements, OfType(type->field(0)->type(), std::move(elements), "elements"));
  if (Int128{size} * length != elements->length()) {
    return Status::Invalid(elements->length(), " elements are not ", length, " lists of ", size);
  }
  return Masked(std::make_shared<FixedSizeListArray>(type, std::move(elements), size, length),
                std::move(validity));
}

}  // namespace varlake::lazy
