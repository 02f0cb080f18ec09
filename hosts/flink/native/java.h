#pragma once

#include <jni.h>

#include <optional>
#include <string>
#include <string_view>

#include "hosts/flink/native/columns.h"

// What every native method needs of JNI.
namespace flowjit::flink {

// Unwinds C++ while Java has an exception pending.
struct JavaException {};

std::string bytes_from(JNIEnv* env, jbyteArray array);
jbyteArray bytes_to_java(JNIEnv* env, std::string_view bytes);
jlongArray words_to_java(JNIEnv* env, std::span<const int64_t> words);

// Fills `rows` from a Columns object of the same types.
void columns_from(JNIEnv* env, jobject columns, Columns& rows);
// Calls Native.Receiver.receive.
void send_columns(JNIEnv* env, jobject receiver, size_t output, const Columns& rows);

// Calls InputStream.read. Nothing means the end.
std::optional<size_t> read_stream(JNIEnv* env, jobject stream, std::span<char> room);

// For a catch block: leaves a FlowException pending.
void throw_to_java(JNIEnv* env) noexcept;

// Runs the body of a native method, so that no C++ exception leaves it.
template <typename Body>
auto for_java(JNIEnv* env, Body body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    throw_to_java(env);
    return decltype(body())();
  }
}

template <typename T>
jlong handle_of(T* object) {
  return reinterpret_cast<jlong>(object);
}

template <typename T>
T* object_of(jlong handle) {
  return reinterpret_cast<T*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace flowjit::flink

#define FLOWJIT_NATIVE(Result, name) extern "C" JNIEXPORT Result Java_flowjit_flink_Native_##name
