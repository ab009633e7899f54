// The methods of io.varlake.spark.Native, on the C ABI.

#include <arrow/c/abi.h>
#include <jni.h>

#include <cerrno>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/c_spread.h"

namespace {

std::string Copy(JNIEnv* env, jobject bytes) {
  auto* array = static_cast<jbyteArray>(bytes);
  std::string copy(env->GetArrayLength(array), '\0');
  env->GetByteArrayRegion(array, 0, static_cast<jsize>(copy.size()),
                          reinterpret_cast<jbyte*>(copy.data()));
  return copy;
}

VarlakeBytes BytesOf(const std::string& text) { return {text.data(), std::ssize(text)}; }

/// Null with an exception pending if there is no room.
jbyteArray ToJava(JNIEnv* env, std::string_view bytes) {
  const auto size = static_cast<jsize>(bytes.size());
  jbyteArray array = env->NewByteArray(size);
  if (array != nullptr) {
    env->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(bytes.data()));
  }
  return array;
}

/// A copy of a byte[][].
class List {
 public:
  List(JNIEnv* env, jobject arrays) {
    auto* list = static_cast<jobjectArray>(arrays);
    for (jsize i = 0; i < env->GetArrayLength(list); ++i) {
      jobject item = env->GetObjectArrayElement(list, i);
      copies_.push_back(Copy(env, item));
      env->DeleteLocalRef(item);
    }
    for (const std::string& copy : copies_) {
      texts_.push_back(copy.c_str());
      bytes_.push_back(BytesOf(copy));
    }
    texts_.push_back(nullptr);
  }

  const char* const* texts() const { return texts_.data(); }
  VarlakeBytesList bytes() const { return {bytes_.data(), std::ssize(bytes_)}; }

 private:
  std::vector<std::string> copies_;
  std::vector<const char*> texts_;
  std::vector<VarlakeBytes> bytes_;
};

/// An exception that is pending already is the cause, and stays.
void Throw(JNIEnv* env, VarlakeStatus status, const char* message) {
  if (env->ExceptionCheck() != 0) return;
  jclass errors = env->FindClass("io/varlake/spark/Errors");
  jbyteArray text = errors != nullptr ? ToJava(env, message) : nullptr;
  if (text == nullptr) return;
  jmethodID of = env->GetStaticMethodID(errors, "of", "(I[B)Ljava/lang/Throwable;");
  jobject error = env->CallStaticObjectMethod(errors, of, static_cast<jint>(status), text);
  if (env->ExceptionCheck() == 0) env->Throw(static_cast<jthrowable>(error));
}

/// Makes the call, and throws in Java if it fails. No C++ exception may unwind into the JVM.
template <typename Call>
bool Succeeds(JNIEnv* env, Call call) {
  try {
    const VarlakeStatus status = call();
    if (status != VARLAKE_OK) Throw(env, status, varlake_message());
  } catch (const std::bad_alloc&) {
    Throw(env, VARLAKE_OUT_OF_MEMORY, "out of native memory");
  }
  return env->ExceptionCheck() == 0;
}

template <typename Struct>
void Release(Struct& owner) {
  if (owner.release != nullptr) owner.release(&owner);
}

jmethodID MethodOf(JNIEnv* env, jobject object, const char* name, const char* signature) {
  return env->GetMethodID(env->GetObjectClass(object), name, signature);
}

/// A Native.Messages, for use on the thread that gave it. What it throws stays pending.
class JavaMessages {
 public:
  JavaMessages(JNIEnv* env, jobject messages)
      : env_(env),
        messages_(env->NewGlobalRef(messages)),
        next_(MethodOf(env, messages, "next", "()[B")) {}
  JavaMessages(const JavaMessages&) = delete;
  JavaMessages& operator=(const JavaMessages&) = delete;
  ~JavaMessages() { env_->DeleteGlobalRef(messages_); }

  VarlakeMessages ForLibrary() {
    return {this, [](void* self, VarlakeBytes* out) {
              return static_cast<JavaMessages*>(self)->Next(out);
            }};
  }

 private:
  int Next(VarlakeBytes* out) {
    jobject bytes = env_->CallObjectMethod(messages_, next_);
    if (env_->ExceptionCheck() != 0) return -1;
    if (bytes == nullptr) return 0;
    message_ = Copy(env_, bytes);
    env_->DeleteLocalRef(bytes);
    *out = BytesOf(message_);
    return 1;
  }

  JNIEnv* env_;
  jobject messages_;
  jmethodID next_;
  std::string message_;
};

/// What a handle points to.
struct Stream {
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    Release(batch);
    Release(rows);
    Release(columns);
  }

  ArrowSchema columns{};
  ArrowArrayStream rows{};
  ArrowArray batch{};
  /// What `rows` reads, if anything.
  std::unique_ptr<JavaMessages> source;
};

template <typename T>
T* At(jlong address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): Java has no other.
}

template <typename Call>
jlong Open(JNIEnv* env, Call call) {
  std::unique_ptr<Stream> stream;
  const bool is_open = Succeeds(env, [&] { return call(*(stream = std::make_unique<Stream>())); });
  return is_open ? reinterpret_cast<jlong>(stream.release()) : 0;
}

/// A Native.Workers. What it throws stays pending, and makes the library undo its work.
class JavaWorkers {
 public:
  JavaWorkers(JNIEnv* env, jobject workers)
      : env_(env), workers_(workers), reports_(env, workers) {}

  /// Gives the warnings.
  template <typename Call>
  jbyteArray Coordinate(jint slots, Call call) {
    const VarlakeWorkers workers{.slots = slots,
                                 .reports = reports_.ForLibrary(),
                                 .self = this,
                                 .run = [](void* self, VarlakeBytesList routes,
                                           VarlakeBytesList tasks, VarlakeBytesList* out) {
                                   return static_cast<JavaWorkers*>(self)->Run(routes, tasks, out);
                                 }};
    return Succeeds(env_, [&] { return call(&workers); }) ? ToJava(env_, varlake_message())
                                                          : nullptr;
  }

 private:
  /// Null with an exception pending if there is no room.
  jobjectArray ArrayOf(VarlakeBytesList list) const {
    const auto count = static_cast<jsize>(list.count);
    jobjectArray messages = env_->NewObjectArray(count, env_->FindClass("[B"), nullptr);
    for (jsize i = 0; i < count && messages != nullptr; ++i) {
      const auto [data, size] = list.items[i];
      jbyteArray message = ToJava(env_, {data, static_cast<size_t>(size)});
      if (message == nullptr) return nullptr;
      env_->SetObjectArrayElement(messages, i, message);
      env_->DeleteLocalRef(message);
    }
    return messages;
  }

  int Run(VarlakeBytesList routes, VarlakeBytesList tasks, VarlakeBytesList* out) {
    jobjectArray first = env_->ExceptionCheck() == 0 ? ArrayOf(routes) : nullptr;
    jobjectArray second = first != nullptr ? ArrayOf(tasks) : nullptr;
    if (second == nullptr) return 1;
    jmethodID run = MethodOf(env_, workers_, "run", "([[B[[B)[[B");
    jobject results = env_->CallObjectMethod(workers_, run, first, second);
    if (env_->ExceptionCheck() != 0 || results == nullptr) return 1;
    results_ = std::make_unique<List>(env_, results);
    *out = results_->bytes();
    return 0;
  }

  JNIEnv* env_;
  jobject workers_;
  JavaMessages reports_;
  std::unique_ptr<List> results_;
};

}  // namespace

#define NATIVE(type, name, ...)                                          \
  extern "C" JNIEXPORT type JNICALL Java_io_varlake_spark_Native_##name( \
      [[maybe_unused]] JNIEnv* env, jclass __VA_OPT__(, ) __VA_ARGS__)

NATIVE(jlong, planScan, jobject sources, jobject options) {
  return Open(env, [&](Stream& out) {
    return varlake_plan_scan(List(env, sources).texts(), List(env, options).texts(), &out.columns,
                             &out.rows);
  });
}

NATIVE(jlong, planChanges, jobject table, jobject options) {
  return Open(env, [&](Stream& out) {
    return varlake_plan_changes(Copy(env, table).c_str(), List(env, options).texts(), &out.columns,
                                &out.rows);
  });
}

NATIVE(jlong, readSplit, jobject split, jlong begin, jlong end, jlong wanted, jobject options) {
  return Open(env, [&](Stream& out) {
    return varlake_read_split(BytesOf(Copy(env, split)), begin, end, At<ArrowSchema>(wanted),
                              List(env, options).texts(), &out.rows);
  });
}

NATIVE(jlong, readFile, jobject path, jlong bytes, jlong begin, jlong end, jlong wanted,
       jobject options) {
  return Open(env, [&](Stream& out) {
    return varlake_read_file(Copy(env, path).c_str(), bytes, begin, end, At<ArrowSchema>(wanted),
                             List(env, options).texts(), &out.rows);
  });
}

NATIVE(jlong, history, jobject table, jobject options) {
  return Open(env, [&](Stream& out) {
    return varlake_history(Copy(env, table).c_str(), List(env, options).texts(), &out.rows);
  });
}

NATIVE(jbyteArray, coordinateWrite, jobject table, jobject options, jobject no_rows, jint slots,
       jobject workers) {
  return JavaWorkers(env, workers).Coordinate(slots, [&](const VarlakeWorkers* java) {
    return varlake_coordinate_write(Copy(env, table).c_str(), List(env, options).texts(),
                                    Copy(env, no_rows).c_str(), java, nullptr);
  });
}

NATIVE(jbyteArray, coordinateCompaction, jobject table, jobject options, jint slots,
       jobject workers) {
  return JavaWorkers(env, workers).Coordinate(slots, [&](const VarlakeWorkers* java) {
    return varlake_coordinate_compaction(Copy(env, table).c_str(), List(env, options).texts(),
                                         java);
  });
}

NATIVE(jlong, stage, jobject table, jobject options, jobject file, jint part) {
  return Open(env, [&](Stream& out) {
    return varlake_stage(Copy(env, table).c_str(), List(env, options).texts(),
                         Copy(env, file).c_str(), part, &out.rows);
  });
}

NATIVE(jlong, deal, jobject route, jobject pieces) {
  return Open(env, [&](Stream& out) {
    out.source = std::make_unique<JavaMessages>(env, pieces);
    return varlake_deal(BytesOf(Copy(env, route)), out.source->ForLibrary(), &out.rows);
  });
}

NATIVE(jlong, runTask, jobject table, jobject options, jobject task, jobject pieces) {
  return Open(env, [&](Stream& out) {
    return varlake_run_task(Copy(env, table).c_str(), List(env, options).texts(),
                            BytesOf(Copy(env, task)), JavaMessages(env, pieces).ForLibrary(),
                            &out.rows);
  });
}

NATIVE(jlong, columns, jlong handle) {
  return reinterpret_cast<jlong>(&At<Stream>(handle)->columns);
}

NATIVE(jlong, next, jlong handle) {
  Stream& stream = *At<Stream>(handle);
  Release(stream.batch);
  const int code = stream.rows.get_next(&stream.rows, &stream.batch);
  if (code == 0)
    return stream.batch.release != nullptr ? reinterpret_cast<jlong>(&stream.batch) : 0;
  const char* message = stream.rows.get_last_error(&stream.rows);
  const VarlakeStatus status = code == EIO      ? VARLAKE_STORAGE
                               : code == ENOSYS ? VARLAKE_UNSUPPORTED
                               : code == ENOMEM ? VARLAKE_OUT_OF_MEMORY
                                                : VARLAKE_DATA;
  Throw(env, status, message != nullptr ? message : "reading failed");
  return 0;
}

NATIVE(void, close, jlong handle) { delete At<Stream>(handle); }

NATIVE(jlong, borrowedSchemaRelease) {
  return reinterpret_cast<jlong>(+[](ArrowSchema* schema) { schema->release = nullptr; });
}
