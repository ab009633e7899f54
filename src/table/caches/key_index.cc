#include "varlake/table/caches/key_index.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "varlake/util/bytes.h"
#include "varlake/util/hash.h"
#include "varlake/util/parallel.h"
#include "varlake/util/varint.h"

// The file, with little-endian integers:
//
//   blocks, in any order | a Slot for each equal range of hashes | Trailer
//
// A block is a zstd frame of its slot's rows, ascending. A row is the varint of how far its number
// is from the last one, then key and ordering value, each after the varint of its size.

namespace varlake {
namespace {

constexpr int64_t kRowsPerSlot = 128;

/// Slots this close together are fetched in one read, up to so many.
constexpr int64_t kLargestGap = 64;
constexpr int64_t kMostSlotsPerRead = 1024;

/// A Bloom filter. With 10 bits a key, 1% of absent keys pass.
class KeyFilter {
 public:
  void Add(uint64_t hash) {
    for (int i = 0; i < kBitsPerKey; ++i) {
      const uint64_t bit = NextBit(hash);
      words_[bit / 64] |= uint64_t{1} << (bit % 64);
    }
  }

  bool MayHave(uint64_t hash) const {
    uint64_t all = 1;
    for (int i = 0; i < kBitsPerKey; ++i) {
      const uint64_t bit = NextBit(hash);
      all &= words_[bit / 64] >> (bit % 64);
    }
    return all != 0;
  }

 private:
  static constexpr int kBitsPerKey = 6;
  static constexpr uint64_t kBits = 10 * kRowsPerSlot;

  static uint64_t NextBit(uint64_t& state) {
    state *= 0x9E3779B97F4A7C15;
    return ((state >> 32) * kBits) >> 32;
  }

  std::array<uint64_t, kBits / 64> words_{};
};

struct Slot {
  KeyFilter filter;
  int64_t block_offset = 0;
  int64_t block_size = 0;
  uint64_t block_checksum = 0;
  uint64_t checksum = 0;
};

struct Trailer {
  int64_t num_rows = 0;
  int64_t num_slots = 0;
  uint64_t checksum = 0;
};

constexpr int64_t kSlotBytes = sizeof(Slot);
constexpr int64_t kTrailerBytes = sizeof(Trailer);
static_assert(kSlotBytes == 192 && kTrailerBytes == 24);

/// With its number in place of its checksum, so that a slot is valid in one place only.
uint64_t ChecksumOf(Slot slot, int64_t number, const Fingerprint& fingerprint) {
  slot.checksum = number;
  return fingerprint.ChecksumOf(BytesOf(slot));
}

uint64_t ChecksumOf(Trailer trailer, const Fingerprint& fingerprint) {
  trailer.checksum = 0;
  return fingerprint.ChecksumOf(BytesOf(trailer));
}

Status Damaged() { return Status::Invalid("the file is damaged, or belongs elsewhere"); }

std::optional<std::string_view> TakeSized(std::string_view& bytes) {
  const std::optional<int64_t> size = TakeVarintCount(bytes);
  if (!size || *size > std::ssize(bytes)) return std::nullopt;
  return std::exchange(bytes, bytes.substr(*size)).substr(0, *size);
}

/// Each of the KeyBuckets becomes a run of slots, which works because both split hashes alike.
class IndexWriter {
 public:
  IndexWriter(const Fingerprint& fingerprint, arrow::io::OutputStream& out, int64_t buckets,
              int64_t rows)
      : fingerprint_(fingerprint),
        out_(out),
        rows_(rows),
        slots_per_bucket_(1 + rows / (buckets * kRowsPerSlot)),
        slots_(buckets * slots_per_bucket_) {}

  /// Thread-safe.
  Status AddBucket(int64_t bucket, std::span<const KeyVersion> versions) {
    const int64_t first = bucket * slots_per_bucket_;
    const std::span slots = std::span(slots_).subspan(first, slots_per_bucket_);
    std::vector<std::vector<const KeyVersion*>> rows_of_slot(slots.size());
    for (const KeyVersion& version : versions) {
      const uint64_t hash = HashBytes(version.key);
      const int64_t slot = KeyBuckets::BucketOf(hash, std::ssize(slots_)) - first;
      slots[slot].filter.Add(hash);
      rows_of_slot[slot].push_back(&version);
    }
    const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> zstd(ZSTD_createCCtx(), ZSTD_freeCCtx);
    if (zstd == nullptr) return Status::OutOfMemory("cannot start zstd");
    ByteBuffer plain;
    ByteBuffer blocks;
    for (size_t i = 0; i < slots.size(); ++i) {
      EncodeRows(rows_of_slot[i], plain);
      ARROW_RETURN_NOT_OK(AppendBlock(*zstd, plain.view(), slots[i], blocks));
    }
    const std::scoped_lock lock(mutex_);
    for (Slot& slot : slots) slot.block_offset += written_;
    written_ += std::ssize(blocks);
    return out_.Write(blocks.view());
  }

  Status Finish() {
    Trailer trailer{.num_rows = rows_, .num_slots = std::ssize(slots_)};
    trailer.checksum = ChecksumOf(trailer, fingerprint_);
    for (int64_t i = 0; i < trailer.num_slots; ++i) {
      slots_[i].checksum = ChecksumOf(slots_[i], i, fingerprint_);
    }
    ARROW_RETURN_NOT_OK(out_.Write(slots_.data(), trailer.num_slots * kSlotBytes));
    ARROW_RETURN_NOT_OK(out_.Write(BytesOf(trailer)));
    return out_.Close();
  }

 private:
  static void EncodeRows(std::span<const KeyVersion*> rows, ByteBuffer& out) {
    std::ranges::sort(rows, {}, &KeyVersion::origin);
    out.Clear();
    int64_t last = 0;
    for (const KeyVersion* row : rows) {
      AppendVarint(row->origin - std::exchange(last, row->origin), out);
      for (const std::string_view bytes : {row->key, row->ordering}) {
        AppendVarint(bytes.size(), out);
        out.Append(bytes);
      }
    }
  }

  Status AppendBlock(ZSTD_CCtx& zstd, std::string_view plain, Slot& slot,
                     ByteBuffer& blocks) const {
    const size_t start = blocks.size();
    const size_t room = ZSTD_compressBound(plain.size());
    const size_t size = ZSTD_compressCCtx(&zstd, blocks.Extend(room), room, plain.data(),
                                          plain.size(), /*compressionLevel=*/1);
    if (ZSTD_isError(size) != 0) return Status::IOError("zstd: ", ZSTD_getErrorName(size));
    blocks.Truncate(start + size);
    slot.block_offset = static_cast<int64_t>(start);
    slot.block_size = static_cast<int64_t>(size);
    slot.block_checksum = fingerprint_.ChecksumOf(blocks.view().substr(start));
    return Status::OK();
  }

  const Fingerprint& fingerprint_;
  arrow::io::OutputStream& out_;
  const int64_t rows_;
  const int64_t slots_per_bucket_;
  std::vector<Slot> slots_;
  std::mutex mutex_;
  int64_t written_ = 0;
};

}  // namespace

class KeyIndex::Search {
 public:
  explicit Search(const KeyIndex& index) : index_(index) {}

  Result<std::vector<Match>> Run(std::span<const uint64_t> hashes) && {
    while (!hashes.empty()) {
      const int64_t number = SlotOf(hashes.front());
      if (number >= window_end_) ARROW_RETURN_NOT_OK(FetchSlots(hashes));
      size_t count = 1;
      while (count < hashes.size() && SlotOf(hashes[count]) == number) ++count;
      ARROW_RETURN_NOT_OK(SearchSlot(number, hashes.first(count)));
      hashes = hashes.subspan(count);
    }
    return std::move(matches_);
  }

  Status VisitAll(const RowVisitor& visit) && {
    for (int64_t number = 0; number < index_.num_slots_; ++number) {
      if (number >= window_end_) {
        window_start_ = number;
        window_end_ = std::min(number + kMostSlotsPerRead, index_.num_slots_);
        ARROW_RETURN_NOT_OK(FetchWindow());
      }
      ARROW_ASSIGN_OR_RAISE(const Slot slot, SlotAt(number));
      ARROW_RETURN_NOT_OK(VisitRows(slot, [&](int64_t /*row*/, auto key, auto ordering) {
        return visit(key, HashBytes(key), ordering);
      }));
    }
    return Status::OK();
  }

 private:
  int64_t SlotOf(uint64_t hash) const { return KeyBuckets::BucketOf(hash, index_.num_slots_); }

  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t offset, int64_t size) const {
    return ReadExactly(*index_.file_, index_.file_size_, offset, size);
  }

  /// The slot of the first hash, and those of as many more as lie near.
  Status FetchSlots(std::span<const uint64_t> hashes) {
    window_start_ = window_end_ = SlotOf(hashes.front());
    for (const uint64_t hash : hashes) {
      const int64_t slot = SlotOf(hash);
      if (slot > window_end_ + kLargestGap || slot >= window_start_ + kMostSlotsPerRead) break;
      window_end_ = slot + 1;
    }
    return FetchWindow();
  }

  Status FetchWindow() {
    const int64_t from_end = kTrailerBytes + (index_.num_slots_ - window_start_) * kSlotBytes;
    return Read(index_.file_size_ - from_end, (window_end_ - window_start_) * kSlotBytes)
        .Value(&window_);
  }

  Result<Slot> SlotAt(int64_t number) const {
    const auto slot = Load<Slot>(window_->data() + (number - window_start_) * kSlotBytes);
    if (slot.checksum != ChecksumOf(slot, number, index_.fingerprint_)) return Damaged();
    return slot;
  }

  Status SearchSlot(int64_t number, std::span<const uint64_t> hashes) {
    ARROW_ASSIGN_OR_RAISE(const Slot slot, SlotAt(number));
    if (std::ranges::none_of(hashes, [&](uint64_t hash) { return slot.filter.MayHave(hash); })) {
      return Status::OK();
    }
    return VisitRows(slot, [&](int64_t row, std::string_view key, std::string_view ordering) {
      if (const uint64_t hash = HashBytes(key); std::ranges::binary_search(hashes, hash)) {
        matches_.push_back({row, hash, std::string(key), std::string(ordering)});
      }
      return Status::OK();
    });
  }

  template <typename Visit>
  Status VisitRows(const Slot& slot, Visit visit) {
    ARROW_ASSIGN_OR_RAISE(std::string_view rows, ReadBlock(slot));
    for (int64_t row = 0; !rows.empty();) {
      const std::optional<int64_t> step = TakeVarintCount(rows);
      const std::optional<std::string_view> key = TakeSized(rows);
      const std::optional<std::string_view> ordering = TakeSized(rows);
      if (!step || !key || !ordering || *step >= index_.num_rows_ - row) return Damaged();
      row += *step;
      ARROW_RETURN_NOT_OK(visit(row, *key, *ordering));
    }
    return Status::OK();
  }

  /// Valid until the next call.
  Result<std::string_view> ReadBlock(const Slot& slot) {
    if (zstd_ == nullptr) return Status::OutOfMemory("cannot start zstd");
    ARROW_ASSIGN_OR_RAISE(const auto buffer, Read(slot.block_offset, slot.block_size));
    const std::string_view block(*buffer);
    if (index_.fingerprint_.ChecksumOf(block) != slot.block_checksum) return Damaged();
    // Its error codes are large numbers too.
    const uint64_t size = ZSTD_getFrameContentSize(block.data(), block.size());
    if (size > INT32_MAX) return Damaged();
    plain_.Clear();
    if (ZSTD_decompressDCtx(zstd_.get(), plain_.Extend(size), size, block.data(), block.size()) !=
        size) {
      return Damaged();
    }
    return plain_.view();
  }

  const KeyIndex& index_;
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::shared_ptr<arrow::Buffer> window_;
  int64_t window_start_ = 0;
  int64_t window_end_ = 0;
  ByteBuffer plain_;
  std::vector<Match> matches_;
};

Status KeyIndex::Write(const File& file, KeyBuckets& rows, int64_t count, int threads) {
  // A file that a crash cuts short has no trailer, so it need not appear in one step.
  ARROW_ASSIGN_OR_RAISE(const auto out, file.storage->Create(file.path));
  IndexWriter writer(file.fingerprint, *out, rows.size(), count);
  ARROW_RETURN_NOT_OK(ParallelFor(rows.size(), threads, [&](int64_t bucket, int /*worker*/) {
    ARROW_ASSIGN_OR_RAISE(const KeyBuckets::Contents contents, rows.Take(bucket));
    return writer.AddBucket(bucket, contents.versions);
  }));
  return writer.Finish();
}

Result<KeyIndex> KeyIndex::Open(const File& file) {
  KeyIndex index;
  index.fingerprint_ = file.fingerprint;
  ARROW_ASSIGN_OR_RAISE(index.file_, file.storage->OpenForRead(file.path));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, index.file_->GetSize());
  ARROW_ASSIGN_OR_RAISE(const auto bytes,
                        ReadExactly(*index.file_, size, size - kTrailerBytes, kTrailerBytes));
  const auto trailer = Load<Trailer>(bytes->data());
  if (trailer.checksum != ChecksumOf(trailer, file.fingerprint) || trailer.num_rows < 0 ||
      trailer.num_slots < 1 || trailer.num_slots > size / kSlotBytes) {
    return Damaged();
  }
  index.file_size_ = size;
  index.num_rows_ = trailer.num_rows;
  index.num_slots_ = trailer.num_slots;
  return index;
}

Result<std::vector<KeyIndex::Match>> KeyIndex::Find(std::span<const uint64_t> hashes) const {
  return Search(*this).Run(hashes);
}

Status KeyIndex::VisitAll(const RowVisitor& visit) const { return Search(*this).VisitAll(visit); }

}  // namespace varlake
