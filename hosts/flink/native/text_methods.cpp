// The native methods that read and write the job jar's text.

#include "hosts/flink/native/java.h"
#include "hosts/flink/native/text_input.h"
#include "hosts/flink/native/text_output.h"

namespace flowjit::flink {
namespace {

struct JavaStream final : io::ByteStream {
  std::optional<size_t> read(std::span<char> room) override {
    return read_stream(env, stream, room);
  }

  // Of the call in progress.
  JNIEnv* env = nullptr;
  jobject stream = nullptr;
};

struct JavaInput {
  std::shared_ptr<JavaStream> file;
  std::optional<TextInput> text;

  void lend(JNIEnv* env, jobject stream) const {
    file->env = env;
    file->stream = stream;
  }
};

}  // namespace

FLOWJIT_NATIVE(jlong, openInput)(JNIEnv* env, jclass, jbyteArray request, jobject stream) {
  return for_java(env, [&] {
    auto input = std::make_unique<JavaInput>();
    if (stream != nullptr) {
      input->file = std::make_shared<JavaStream>();
      input->lend(env, stream);
    }
    input->text.emplace(bytes_from(env, request), input->file);
    return handle_of(input.release());
  });
}

FLOWJIT_NATIVE(void, closeInput)(JNIEnv*, jclass, jlong handle) {
  delete object_of<JavaInput>(handle);
}

FLOWJIT_NATIVE(jbyteArray, describeInput)(JNIEnv* env, jclass, jlong handle) {
  return for_java(
      env, [&] { return bytes_to_java(env, object_of<JavaInput>(handle)->text->describe()); });
}

FLOWJIT_NATIVE(void, readFile)
(JNIEnv* env, jclass, jlong handle, jobject receiver, jobject stream) {
  for_java(env, [&] {
    JavaInput& input = *object_of<JavaInput>(handle);
    input.lend(env, stream);
    send_columns(env, receiver, 0, input.text->read_file());
  });
}

FLOWJIT_NATIVE(void, readMessage)
(JNIEnv* env, jclass, jlong handle, jobject receiver, jbyteArray value, jbyteArray key,
 jlong millis, jint partition, jlong offset) {
  for_java(env, [&] {
    const auto given = [&](jbyteArray bytes) {
      return bytes != nullptr ? std::optional(bytes_from(env, bytes)) : std::nullopt;
    };
    const std::optional<std::string> text = given(value);
    const std::optional<std::string> name = given(key);
    TextInput& input = *object_of<JavaInput>(handle)->text;
    send_columns(env, receiver, 0, input.read_message({text, name, millis, partition, offset}));
  });
}

FLOWJIT_NATIVE(jlong, openOutput)(JNIEnv* env, jclass, jbyteArray request) {
  return for_java(env, [&] { return handle_of(new TextOutput(bytes_from(env, request))); });
}

FLOWJIT_NATIVE(void, closeOutput)(JNIEnv*, jclass, jlong handle) {
  delete object_of<TextOutput>(handle);
}

FLOWJIT_NATIVE(jbyteArray, header)(JNIEnv* env, jclass, jlong handle) {
  return for_java(env, [&] { return bytes_to_java(env, object_of<TextOutput>(handle)->header()); });
}

FLOWJIT_NATIVE(jbyteArray, lines)(JNIEnv* env, jclass, jlong handle, jobject columns) {
  return for_java(env, [&] {
    TextOutput& output = *object_of<TextOutput>(handle);
    columns_from(env, columns, output.arrivals());
    return bytes_to_java(env, output.lines());
  });
}

FLOWJIT_NATIVE(jbyteArray, valueText)(JNIEnv* env, jclass, jlong handle, jint column) {
  return for_java(env, [&] {
    const std::optional<std::string> text = object_of<TextOutput>(handle)->text(column);
    return text ? bytes_to_java(env, *text) : nullptr;
  });
}

}  // namespace flowjit::flink
