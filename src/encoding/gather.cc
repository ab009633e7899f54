#include "varlake/encoding/gather.h"

#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/extension_type.h>
#include <arrow/util/bit_run_reader.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <utility>

#include "varlake/encoding/expand.h"
#include "varlake/encoding/simd.h"
#include "varlake/encoding/text.h"
#include "varlake/encoding/wrappers.h"
#include "varlake/util/take_bytes.h"

namespace varlake::lazy {
namespace {

template <typename Code>
std::span<const Code> CodesOf(const arrow::Array& codes) {
  return {codes.data()->GetValues<Code>(1), static_cast<size_t>(codes.length())};
}

template <typename Code>
Result<BufferPtr> GatherBits(const arrow::ArrayData& values, int buffer,
                             std::span<const Code> codes) {
  const BufferPtr& bitmap = values.buffers[buffer];
  const int64_t offset = values.offset;
  const int64_t count = values.length;
  // A dictionary mostly has one NULL, and a test for equality one entry that passes.
  if (std::cmp_less_equal(count, codes.size())) {
    const int64_t set = arrow::internal::CountSetBits(bitmap->data(), offset, count);
    if (set == 0 || set == count) return AllocateBits(std::ssize(codes), set != 0);
    if (set == 1 || set == count - 1) {
      const auto run = arrow::internal::BitRunReader(bitmap->data(), offset, count).NextRun();
      const int64_t odd = run.set == (set == 1) ? 0 : run.length;
      const auto is_set = [codes, wanted = static_cast<Code>(odd), equal = set == 1](int64_t i) {
        return (codes[i] == wanted) == equal;
      };
      if (std::in_range<Code>(odd))
        return Vectorized([=] { return MakeBits(std::ssize(codes), is_set); });
    }
  }
  return MakeBits(std::ssize(codes), [=, bits = bitmap->data()](int64_t i) {
    return arrow::bit_util::GetBit(bits, offset + codes[i]);
  });
}

template <typename Code>
Result<BufferPtr> GatherFixed(const arrow::Array& values, int width, std::span<const Code> codes) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr gathered, Allocate(codes.size() * width));
  const uint8_t* from = ValuesOf(values, width);
  VisitWidth(width, [&]<typename T>(T) {
    T* out = gathered->mutable_data_as<T>();
    const uint8_t* table = from;
    for (const Code code : codes) *out++ = Load<T>(table + code * sizeof(T));
  });
  return gathered;
}

/// Most of a small dictionary lies too near its end for CopyWithSlack(), so it gets a longer copy.
Result<BufferPtr> WithSlack(const BufferPtr& bytes, size_t rows) {
  if (std::cmp_greater(bytes->size(), rows)) return bytes;
  ARROW_ASSIGN_OR_RAISE(BufferPtr longer, Allocate(bytes->size() + kCopySlack));
  std::memcpy(longer->mutable_data(), bytes->data(), bytes->size());
  return longer;
}

/// For a few entries of up to eight bytes. Unaligned stores are what takes the time, and those of a
/// word are the quickest. Gives false, having done nothing, for other entries.
template <typename Offset, typename Code>
bool CopyWords(const arrow::Array& values, std::span<const Code> codes, const Offset* places,
               char* out) {
  constexpr size_t kMostEntries = 256;
  if (std::cmp_greater(values.length(), std::min(kMostEntries, codes.size() / 8))) return false;
  std::array<uint64_t, kMostEntries> words{};
  const auto* starts = values.data()->GetValues<Offset>(1);
  for (int64_t i = 0; i < values.length(); ++i) {
    const size_t size = starts[i + 1] - starts[i];
    if (size > sizeof(uint64_t)) return false;
    std::memcpy(&words[i], values.data()->buffers[2]->data() + starts[i], size);
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < codes.size(); ++i) Store(out + places[i], words[codes[i]]);
  return true;
}

/// Adds the offsets and the bytes to `buffers`, which holds the validity.
template <typename Offset, typename Code>
Status GatherText(const arrow::Array& values, std::span<const Code> codes,
                  arrow::BufferVector& buffers) {
  const auto* starts = values.data()->GetValues<Offset>(1);
  ARROW_ASSIGN_OR_RAISE(BufferPtr offsets, Allocate((codes.size() + 1) * sizeof(Offset)));
  auto* ends = offsets->mutable_data_as<Offset>();
  const uint8_t* valid = buffers[0] != nullptr ? buffers[0]->data() : nullptr;
  const auto add_sizes = [=](auto is_valid) {
    int64_t sum = ends[0] = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < codes.size(); ++i) {
      sum += is_valid(i) * int64_t{starts[codes[i] + size_t{1}] - starts[codes[i]]};
      ends[i + 1] = static_cast<Offset>(sum);
    }
    return sum;
  };
  const int64_t total = valid == nullptr
                            ? add_sizes([](size_t) { return 1; })
                            : add_sizes([=](size_t i) { return valid[i / 8] >> i % 8 & 1; });
  if (total > std::numeric_limits<Offset>::max()) {
    return Status::CapacityError("the rows are too large for one array of ", *values.type());
  }
  ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, Allocate(total));
  if (total != 0 && !CopyWords(values, codes, ends, bytes->mutable_data_as<char>())) {
    ARROW_ASSIGN_OR_RAISE(const BufferPtr padded,
                          WithSlack(values.data()->buffers[2], codes.size()));
    const arrow::Buffer& source = *padded;
    Vectorized([=, from = source.data_as<char>(), out = bytes->mutable_data_as<char>(),
                with_slack = source.size() - static_cast<int64_t>(kCopySlack)] {
      for (size_t i = 0; i < codes.size(); ++i) {
        const int64_t start = starts[codes[i]];
        const int64_t size = ends[i + 1] - ends[i];
        if (start + size <= with_slack) {
          CopyWithSlack(out + ends[i], from + start, size);
        } else {
          std::memcpy(out + ends[i], from + start, size);
        }
      }
    });
  }
  buffers.insert(buffers.end(), {std::move(offsets), std::move(bytes)});
  return Status::OK();
}

template <typename Code>
Result<ArrayPtr> GatherBy(const arrow::Array& values, std::span<const Code> codes,
                          BufferPtr validity) {
  const arrow::ArrayData& data = *values.data();
  const arrow::DataType& type = *data.type;
  if (values.null_count() != 0 && !codes.empty()) {
    ARROW_ASSIGN_OR_RAISE(const BufferPtr valid, GatherBits(data, 0, codes));
    ARROW_ASSIGN_OR_RAISE(validity, BothValid(validity, valid, std::ssize(codes)));
  }
  const int64_t length = std::ssize(codes);
  if (validity != nullptr && HasOffsets(type) &&
      AreFew(arrow::internal::CountSetBits(validity->data(), 0, length), length)) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<int64_t> rows,
                          Plain(MakeFlat(arrow::boolean(), length, nullptr, validity))->TrueRows());
    std::vector<Code> used(rows.size());
    std::ranges::transform(rows, used.begin(), [=](int64_t row) { return codes[row]; });
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr some, GatherBy<Code>(values, used, nullptr));
    return AmongNulls(some, rows, length);
  }
  arrow::BufferVector buffers = {std::move(validity)};
  if (type.id() == arrow::Type::BOOL) {
    ARROW_ASSIGN_OR_RAISE(buffers.emplace_back(), GatherBits(data, 1, codes));
  } else if (HasOffsets(type)) {
    ARROW_RETURN_NOT_OK(VisitOffsetType(
        type, [&]<typename Offset>(Offset) { return GatherText<Offset>(values, codes, buffers); }));
  } else {
    const int width = HasViews(type) ? arrow::BinaryViewType::kSize : WidthOf(type);
    ARROW_ASSIGN_OR_RAISE(buffers.emplace_back(), GatherFixed(values, width, codes));
    buffers.insert(buffers.end(), data.buffers.begin() + 2, data.buffers.end());
  }
  return arrow::MakeArray(arrow::ArrayData::Make(data.type, std::ssize(codes), std::move(buffers)));
}

/// The same type with each extension in it replaced by its storage.
TypePtr WithoutExtensions(const TypePtr& type) {
  using arrow::Type;
  if (type->id() == Type::EXTENSION) {
    return WithoutExtensions(static_cast<const arrow::ExtensionType&>(*type).storage_type());
  }
  arrow::FieldVector fields = type->fields();
  for (auto& field : fields) field = field->WithType(WithoutExtensions(field->type()));
  switch (type->id()) {
    case Type::STRUCT:
      return arrow::struct_(fields);
    case Type::LIST:
    case Type::MAP:
      return arrow::list(fields[0]);
    case Type::LARGE_LIST:
      return arrow::large_list(fields[0]);
    case Type::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(
          fields[0], static_cast<const arrow::FixedSizeListType&>(*type).list_size());
    default:
      return type;
  }
}

/// The same buffers under a type of the same layout, at every depth.
DataPtr Relabelled(const arrow::ArrayData& data, const TypePtr& type) {
  DataPtr copy = data.Copy();
  copy->type = type;
  const arrow::DataType& nested =
      type->id() == arrow::Type::EXTENSION
          ? *static_cast<const arrow::ExtensionType&>(*type).storage_type()
          : *type;
  for (int i = 0; i < nested.num_fields(); ++i) {
    copy->child_data[i] = Relabelled(*data.child_data[i], nested.field(i)->type());
  }
  return copy;
}

/// For nested values that Arrow's kernel does not take, such as those that hold views. Its builders
/// in turn take no extension.
Result<ArrayPtr> GatherSlices(const arrow::Array& values, const arrow::Array& codes) {
  ARROW_ASSIGN_OR_RAISE(const Integers rows, Integers::Of(codes));
  const DataPtr plain = Relabelled(*values.data(), WithoutExtensions(values.type()));
  ARROW_ASSIGN_OR_RAISE(const auto builder, arrow::MakeBuilderExactIndex(plain->type));
  const arrow::ArraySpan source(*plain);
  for (int64_t i = 0; i < codes.length(); ++i) {
    ARROW_RETURN_NOT_OK(codes.IsValid(i) ? builder->AppendArraySlice(source, rows[i], 1)
                                         : builder->AppendNull());
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr gathered, builder->Finish());
  return arrow::MakeArray(Relabelled(*gathered->data(), values.type()));
}

}  // namespace

Result<ArrayPtr> CheckedCodes(ArrayPtr codes, int64_t count) {
  return VisitUnsigned(codes->type()->byte_width(), [&]<typename Code>(Code) -> Result<ArrayPtr> {
    // Read as unsigned, a negative code is in the upper half.
    const uint64_t limit =
        arrow::is_signed_integer(codes->type_id())
            ? std::min<uint64_t>(count, uint64_t{std::numeric_limits<Code>::max()} / 2 + 1)
            : count;
    const Code largest = Vectorized([all = CodesOf<Code>(*codes)] {
      Code most = 0;
      for (const Code code : all) most = std::max(most, code);
      return most;
    });
    if (largest < limit) return codes;
    ARROW_ASSIGN_OR_RAISE(const DataPtr data, Writable(std::move(codes)));
    Code* out = data->GetMutableValues<Code>(1);
    for (int64_t i = 0; i < data->length; ++i) {
      if (!IsSet(data->buffers[0], i)) {
        out[i] = 0;
      } else if (out[i] >= limit) {
        return Status::Invalid("code ",
                               arrow::MakeArray(data)->GetScalar(i).ValueOrDie()->ToString(),
                               " is outside a dictionary of ", count, " values");
      }
    }
    return arrow::MakeArray(data);
  });
}

Result<ArrayPtr> Gather(const arrow::Array& values, const arrow::Array& codes) {
  const arrow::DataType& type = *values.type();
  if (values.null_count() == values.length() || codes.length() == 0) {
    return arrow::MakeArrayOfNull(values.type(), codes.length());
  }
  if (WidthOf(type) == 0 && type.id() != arrow::Type::BOOL && !IsTextOrBytes(type)) {
    Result<ArrayPtr> taken = arrow::compute::Take(values, codes);
    return taken.status().IsNotImplemented() ? GatherSlices(values, codes) : taken;
  }
  ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityOf(codes));
  return VisitUnsigned(codes.type()->byte_width(), [&]<typename Code>(Code) {
    return GatherBy(values, CodesOf<Code>(codes), std::move(validity));
  });
}

}  // namespace varlake::lazy
