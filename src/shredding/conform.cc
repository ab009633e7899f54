#include "varlake/shredding/conform.h"

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "varlake/shredding/stored_column.h"
#include "varlake/shredding/unshred.h"
#include "varlake/shredding/widen.h"
#include "varlake/variant/arrow_type.h"

namespace varlake {
namespace {

using arrow::Type;
using ArrayPtr = std::shared_ptr<arrow::Array>;
using FieldPtr = std::shared_ptr<arrow::Field>;

/// Where a nested array lies in its column, for errors.
struct Place {
  /// "items[].id"
  std::string column;
  /// "row 7: items[2].id"
  RowNamer name_row;
};

/// The elements of some lists, and the offsets of those lists among just these elements.
struct SelectedElements {
  /// Then they can be selected in place. A run is sliced; any other order has to be copied.
  bool AscendsWithGaps() const {
    return ascending && !rows.empty() && rows.back() - rows.front() >= std::ssize(rows);
  }

  std::vector<int32_t> rows;
  std::vector<int32_t> offsets = {0};
  bool ascending = true;
};

Result<SelectedElements> SelectElements(const arrow::Array& lists, const RowSelection& rows) {
  constexpr int64_t kMostElements = std::numeric_limits<int32_t>::max();
  const ListColumn ranges(lists);
  const Validity validity = Validity::Of(lists);
  SelectedElements selected;
  for (int64_t i = 0; i < rows.size(); ++i) {
    const auto [begin, size] = validity[rows[i]] ? ranges[rows[i]] : ListColumn::Range{};
    if (std::max(begin, std::ssize(selected.rows)) + size > kMostElements) {
      return Status::CapacityError("the lists of one batch exceed 2^31 elements");
    }
    if (size != 0 && !selected.rows.empty() && begin <= selected.rows.back()) {
      selected.ascending = false;
    }
    for (int64_t row = begin; row < begin + size; ++row) {
      selected.rows.push_back(static_cast<int32_t>(row));
    }
    selected.offsets.push_back(static_cast<int32_t>(selected.rows.size()));
  }
  return selected;
}

/// Arrow takes a repeated group named `array` or `*_tuple` for the element of a two-level list.
/// Some writers give such a name to the middle of three levels, and only the declared type tells.
Result<ArrayPtr> WithoutWrapper(const ArrayPtr& elements, const arrow::Field& stored,
                                const arrow::Field& declared) {
  const bool may_wrap = (stored.name() == "array" || stored.name().ends_with("_tuple")) &&
                        elements->type_id() == Type::STRUCT && elements->num_fields() == 1;
  const bool declares_record = declared.type()->id() == Type::STRUCT && !IsVariant(declared);
  if (!may_wrap || declares_record) return elements;
  return static_cast<const arrow::StructArray&>(*elements).GetFlattenedField(0);
}

/// A map's key and value are found by position, whatever they are called.
ArrayPtr WithEntryNames(const ArrayPtr& entries, const arrow::MapType& declared) {
  if (entries->type_id() != Type::STRUCT || entries->num_fields() != 2) return entries;
  auto data = entries->data()->Copy();
  data->type = arrow::struct_({data->type->field(0)->WithName(declared.key_field()->name()),
                               data->type->field(1)->WithName(declared.item_field()->name())});
  return arrow::MakeArray(data);
}

Result<ArrayPtr> Decoded(const ArrayPtr& array) {
  if (array->type_id() == Type::FIXED_SIZE_LIST) {
    return arrow::compute::Cast(*array, arrow::list(array->type()->field(0)));
  }
  if (array->type_id() != Type::DICTIONARY) return StorageOf(array);
  const auto& encoded = static_cast<const arrow::DictionaryArray&>(*array);
  return arrow::compute::Take(*StorageOf(encoded.dictionary()), *encoded.indices());
}

bool IsAsDeclared(const arrow::Array& stored, const arrow::Field& declared) {
  // With the metadata, Arrow also compares the names of list elements.
  return !ContainsVariant(declared) &&
         stored.type()->Equals(*declared.type(), /*check_metadata=*/true);
}

class Conformer {
 public:
  explicit Conformer(const UnshredOptions& options) : options_(options) {}

  Result<ArrayPtr> Conform(const ArrayPtr& stored, const arrow::Field& declared,
                           const RowSelection& rows, const Place& place) const {
    if (stored == nullptr || stored->type_id() == Type::NA) {
      return arrow::MakeArrayOfNull(declared.type(), rows.size());
    }
    if (IsAsDeclared(*stored, declared)) return rows.Take(stored);
    if (IsVariant(declared)) return UnshredRows(stored, rows, options_, place.name_row);

    const Type::type id = declared.type()->id();
    if (id == Type::EXTENSION) {
      const auto& storage =
          static_cast<const arrow::ExtensionType&>(*declared.type()).storage_type();
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr values,
                            Conform(StorageOf(stored), *declared.WithType(storage), rows, place));
      return arrow::ExtensionType::WrapArray(declared.type(), values);
    }
    if (id == Type::STRUCT || id == Type::LIST || id == Type::MAP) {
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr nested, Decoded(stored));
      if (id == Type::STRUCT && nested->type_id() == Type::STRUCT) {
        return ConformStruct(static_cast<const arrow::StructArray&>(*nested), declared, rows,
                             place);
      }
      if (id != Type::STRUCT && ListColumn::Supports(*nested->type())) {
        return ConformList(*nested, declared, rows, place);
      }
    }
    ARROW_ASSIGN_OR_RAISE(ArrayPtr scalars, rows.Take(stored));
    ARROW_ASSIGN_OR_RAISE(scalars, Decoded(scalars));
    return WithContext(Widen(scalars, declared.type()), place.column);
  }

 private:
  Result<ArrayPtr> ConformStruct(const arrow::StructArray& stored, const arrow::Field& declared,
                                 const RowSelection& rows, const Place& place) const {
    arrow::ArrayVector members;
    for (const FieldPtr& field : declared.type()->fields()) {
      const std::string step = "." + field->name();
      const Place inner{place.column + step,
                        [&](int64_t row) { return place.name_row(row) + step; }};
      const std::vector<int> found = stored.struct_type()->GetAllFieldIndices(field->name());
      if (found.size() > 1) return Status::Invalid(inner.column, " is stored twice");
      ArrayPtr member = found.empty() ? nullptr : stored.field(found.front());
      if (member != nullptr && !IsAsDeclared(*member, *field)) {
        // The struct's NULLs hide whatever lies beneath them.
        ARROW_ASSIGN_OR_RAISE(member, stored.GetFlattenedField(found.front()));
      }
      ARROW_ASSIGN_OR_RAISE(members.emplace_back(), Conform(member, *field, rows, inner));
    }
    ARROW_ASSIGN_OR_RAISE(auto validity, SelectedValidity(stored, rows));
    return std::make_shared<arrow::StructArray>(declared.type(), rows.size(), members,
                                                std::move(validity));
  }

  Result<ArrayPtr> ConformList(const arrow::Array& stored, const arrow::Field& declared,
                               const RowSelection& rows, const Place& place) const {
    const arrow::Field& element = *declared.type()->field(0);
    ArrayPtr elements = ListColumn(stored).elements();
    if (declared.type()->id() == Type::MAP) {
      elements = WithEntryNames(elements, static_cast<const arrow::MapType&>(*declared.type()));
    } else {
      ARROW_ASSIGN_OR_RAISE(elements, WithoutWrapper(elements, *stored.type()->field(0), element));
    }

    ARROW_ASSIGN_OR_RAISE(SelectedElements selected, SelectElements(stored, rows));
    RowSelection element_rows = RowSelection::All(std::ssize(selected.rows));
    if (selected.AscendsWithGaps()) {
      element_rows = RowSelection::All(elements->length()).Narrow(selected.rows);
    } else {
      ARROW_ASSIGN_OR_RAISE(elements, TakeRows(elements, selected.rows));
    }

    const auto name_element = [&](int64_t row) {
      const int64_t position =
          element_rows.is_all()
              ? row
              : std::ranges::lower_bound(selected.rows, row) - selected.rows.begin();
      const auto list = std::ranges::upper_bound(selected.offsets, position) - 1;
      return fmt::format("{}[{}]", place.name_row(rows[list - selected.offsets.begin()]),
                         position - *list);
    };
    ARROW_ASSIGN_OR_RAISE(
        elements, Conform(elements, element, element_rows, {place.column + "[]", name_element}));
    if (declared.type()->id() == Type::MAP) ARROW_RETURN_NOT_OK(CheckEntries(*elements, place));

    ARROW_ASSIGN_OR_RAISE(auto validity, SelectedValidity(stored, rows));
    return arrow::MakeArray(arrow::ArrayData::Make(
        declared.type(), rows.size(),
        {std::move(validity), arrow::Buffer::FromVector(std::move(selected.offsets))},
        {elements->data()}));
  }

  /// Arrow aborts the process on a map with a NULL key.
  static Status CheckEntries(const arrow::Array& entries, const Place& place) {
    if (entries.null_count() == 0 && entries.data()->child_data[0]->GetNullCount() == 0) {
      return Status::OK();
    }
    return Status::Invalid(place.column, ": a map has a NULL key");
  }

  UnshredOptions options_;
};

}  // namespace

Result<ArrayPtr> Conform(const ArrayPtr& stored, const arrow::Field& declared,
                         const RowSelection& rows, const UnshredOptions& options) {
  const auto name_row = [&](int64_t row) {
    return fmt::format("row {}: {}", rows.first_row() + row, declared.name());
  };
  return Conformer(options).Conform(stored, declared, rows, {declared.name(), name_row});
}

FieldPtr UnshreddedField(const FieldPtr& stored) {
  if (IsVariant(*stored)) return stored->WithType(UnshreddedType());
  if (!ContainsVariant(*stored)) return stored;
  const arrow::DataType& type = *stored->type();
  arrow::FieldVector children;
  for (const FieldPtr& child : type.fields()) children.push_back(UnshreddedField(child));
  if (type.id() == Type::STRUCT) return stored->WithType(arrow::struct_(children));
  if (type.id() == Type::MAP) {
    const bool sorted = static_cast<const arrow::MapType&>(type).keys_sorted();
    return stored->WithType(std::make_shared<arrow::MapType>(children.front(), sorted));
  }
  return stored->WithType(arrow::list(children.front()));
}

}  // namespace varlake
