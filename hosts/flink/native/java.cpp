#include "hosts/flink/native/java.h"

#include <limits>

#include "embed/failure.h"
#include "io/error.h"

namespace flowjit::flink {
namespace {

void check_java(JNIEnv* env) {
  if (env->ExceptionCheck() != 0) throw JavaException();
}

jsize java_size(size_t size) {
  if (size > std::numeric_limits<jsize>::max() - 8U) {
    throw embed::Failure{FLOWJIT_OUT_OF_MEMORY,
                         "one key group has more than 2 GiB of state, which Java cannot hold\n"
                         "hint: raise pipeline.max-parallelism, which is the number of key groups"};
  }
  return static_cast<jsize>(size);
}

// One call may hand over any number of batches, and each must let go of its arrays.
class LocalFrame {
 public:
  explicit LocalFrame(JNIEnv* env) : env_(env) {
    if (env->PushLocalFrame(8) != 0) throw JavaException();
  }
  LocalFrame(const LocalFrame&) = delete;
  LocalFrame& operator=(const LocalFrame&) = delete;
  ~LocalFrame() { env_->PopLocalFrame(nullptr); }

 private:
  JNIEnv* env_;
};

std::string current_message() {
  try {
    throw;
  } catch (const io::Error& error) {
    return error.what();
  } catch (...) {
    return embed::current_failure().detail;
  }
}

// Looked up once, when the library is loaded.
struct JavaMembers {
  jfieldID rows;
  jfieldID capacity;
  jfieldID words;
  jfieldID nulls;
  jfieldID text;
  jfieldID text_size;
  jmethodID receive;
  jmethodID read;
} members;

}  // namespace

std::string bytes_from(JNIEnv* env, jbyteArray array) {
  const jsize size = env->GetArrayLength(array);
  std::string bytes(size, '\0');
  env->GetByteArrayRegion(array, 0, size, reinterpret_cast<jbyte*>(bytes.data()));
  return bytes;
}

jbyteArray bytes_to_java(JNIEnv* env, std::string_view bytes) {
  const jsize size = java_size(bytes.size());
  jbyteArray array = env->NewByteArray(size);
  check_java(env);
  env->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(bytes.data()));
  return array;
}

jlongArray words_to_java(JNIEnv* env, std::span<const int64_t> words) {
  const jsize size = java_size(words.size());
  jlongArray array = env->NewLongArray(size);
  check_java(env);
  env->SetLongArrayRegion(array, 0, size, words.data());
  return array;
}

void columns_from(JNIEnv* env, jobject columns, Columns& rows) {
  const jint count = env->GetIntField(columns, members.rows);
  const jint capacity = env->GetIntField(columns, members.capacity);
  auto* words = static_cast<jlongArray>(env->GetObjectField(columns, members.words));
  auto* nulls = static_cast<jbooleanArray>(env->GetObjectField(columns, members.nulls));
  auto* text = static_cast<jbyteArray>(env->GetObjectField(columns, members.text));
  rows.resize(count);
  jsize first_word = 0;
  jsize first_null = 0;
  for (Columns::Column& column : rows.columns) {
    env->GetLongArrayRegion(words, first_word, java_size(column.words.size()), column.words.data());
    check_java(env);
    env->GetBooleanArrayRegion(nulls, first_null, count, column.nulls.data());
    check_java(env);
    first_word += capacity * java_size(column.width());
    first_null += capacity;
  }
  rows.text.resize(env->GetIntField(columns, members.text_size));
  env->GetByteArrayRegion(text, 0, java_size(rows.text.size()),
                          reinterpret_cast<jbyte*>(rows.text.data()));
  check_java(env);
}

void send_columns(JNIEnv* env, jobject receiver, size_t output, const Columns& rows) {
  const LocalFrame frame(env);
  size_t word_count = 0;
  for (const Columns::Column& column : rows.columns) word_count += column.words.size();
  jlongArray words = env->NewLongArray(java_size(word_count));
  check_java(env);
  jbooleanArray nulls = env->NewBooleanArray(java_size(rows.rows * rows.columns.size()));
  check_java(env);
  const jsize count = java_size(rows.rows);
  jsize first_word = 0;
  jsize first_null = 0;
  for (const Columns::Column& column : rows.columns) {
    env->SetLongArrayRegion(words, first_word, java_size(column.words.size()), column.words.data());
    env->SetBooleanArrayRegion(nulls, first_null, count, column.nulls.data());
    first_word += java_size(column.words.size());
    first_null += count;
  }
  env->CallVoidMethod(receiver, members.receive, java_size(output), count, words, nulls,
                      bytes_to_java(env, rows.text));
  check_java(env);
}

std::optional<size_t> read_stream(JNIEnv* env, jobject stream, std::span<char> room) {
  const LocalFrame frame(env);
  jbyteArray bytes = env->NewByteArray(java_size(room.size()));
  check_java(env);
  const jint size = env->CallIntMethod(stream, members.read, bytes);
  check_java(env);
  if (size < 0) return std::nullopt;
  env->GetByteArrayRegion(bytes, 0, size, reinterpret_cast<jbyte*>(room.data()));
  return size;
}

void throw_to_java(JNIEnv* env) noexcept {
  if (env->ExceptionCheck() != 0) return;
  jclass type = env->FindClass("flowjit/flink/FlowException");
  if (type == nullptr) return;
  try {
    // ThrowNew would misread characters beyond the first 65,536.
    jbyteArray message = bytes_to_java(env, current_message());
    jobject exception = env->NewObject(type, env->GetMethodID(type, "<init>", "([B)V"), message);
    if (exception != nullptr) env->Throw(static_cast<jthrowable>(exception));
  } catch (...) {
    if (env->ExceptionCheck() == 0) env->ThrowNew(type, "out of memory");
  }
}

}  // namespace flowjit::flink

FLOWJIT_NATIVE(void, link)(JNIEnv* env, jclass, jclass columns, jclass receiver) {
  flowjit::flink::members = {
      env->GetFieldID(columns, "rows", "I"),
      env->GetFieldID(columns, "capacity", "I"),
      env->GetFieldID(columns, "words", "[J"),
      env->GetFieldID(columns, "nulls", "[Z"),
      env->GetFieldID(columns, "text", "[B"),
      env->GetFieldID(columns, "textSize", "I"),
      env->GetMethodID(receiver, "receive", "(II[J[Z[B)V"),
      env->GetMethodID(env->FindClass("java/io/InputStream"), "read", "([B)I"),
  };
}
