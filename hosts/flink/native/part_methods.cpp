// The native methods that plan a query and run its parts.

#include <array>

#include "hosts/flink/native/java.h"
#include "hosts/flink/native/part_run.h"

namespace flowjit::flink {
namespace {

struct JavaPart {
  JavaPart(std::string_view request, size_t part, size_t groups, bool has_checkpoints)
      : run(request, part, groups, has_checkpoints, [this](size_t output, const Columns& rows) {
          send_columns(env, receiver, output, rows);
        }) {}

  // Of the call in progress.
  JNIEnv* env = nullptr;
  jobject receiver = nullptr;

  std::vector<int32_t> groups;
  PartRun run;
};

// Every step goes with the clock, and is answered with the progress.
template <typename Step>
jlongArray drive(JNIEnv* env, jlong handle, jobject receiver, jlong clock, Step step) {
  return for_java(env, [&] {
    JavaPart& part = *object_of<JavaPart>(handle);
    part.env = env;
    part.receiver = receiver;
    part.run.advance_clock(clock);
    step(part);
    const PartRun::Progress progress = part.run.progress();
    return words_to_java(env,
                         std::array{progress.watermark, progress.greatest_time, progress.deadline});
  });
}

}  // namespace

FLOWJIT_NATIVE(jbyteArray, describeQuery)(JNIEnv* env, jclass, jbyteArray query) {
  return for_java(env, [&] { return bytes_to_java(env, describe_query(bytes_from(env, query))); });
}

FLOWJIT_NATIVE(jbyteArray, plan)(JNIEnv* env, jclass, jbyteArray request) {
  return for_java(env,
                  [&] { return bytes_to_java(env, JobPlan(bytes_from(env, request)).describe()); });
}

FLOWJIT_NATIVE(jlong, openPart)(JNIEnv* env, jclass, jbyteArray request, jint part, jint groups,
                                jboolean has_checkpoints) {
  return for_java(env, [&] {
    return handle_of(new JavaPart(bytes_from(env, request), part, groups, has_checkpoints != 0));
  });
}

FLOWJIT_NATIVE(void, closePart)(JNIEnv*, jclass, jlong handle) {
  delete object_of<JavaPart>(handle);
}

FLOWJIT_NATIVE(jlongArray, push)
(JNIEnv* env, jclass, jlong handle, jobject receiver, jlong clock, jint input, jobject columns,
 jintArray groups) {
  return drive(env, handle, receiver, clock, [&](JavaPart& part) {
    Columns& rows = part.run.arrivals(input);
    columns_from(env, columns, rows);
    if (groups != nullptr) {
      part.groups.resize(rows.rows);
      env->GetIntArrayRegion(groups, 0, static_cast<jsize>(rows.rows), part.groups.data());
    }
    part.run.push(input, part.groups);
  });
}

FLOWJIT_NATIVE(jlongArray, advance)
(JNIEnv* env, jclass, jlong handle, jobject receiver, jlong clock, jlong watermark) {
  return drive(env, handle, receiver, clock,
               [&](JavaPart& part) { part.run.advance_watermark(watermark); });
}

FLOWJIT_NATIVE(jlongArray, finish)
(JNIEnv* env, jclass, jlong handle, jobject receiver, jlong clock, jlong greatest) {
  return drive(env, handle, receiver, clock, [&](JavaPart& part) { part.run.finish(greatest); });
}

FLOWJIT_NATIVE(jlong, peekTime)(JNIEnv* env, jclass, jlong handle, jobject row) {
  return for_java(env, [&] {
    PartRun& run = object_of<JavaPart>(handle)->run;
    columns_from(env, row, run.arrivals(0));
    return run.peek_time();
  });
}

FLOWJIT_NATIVE(jlongArray, counters)(JNIEnv* env, jclass, jlong handle) {
  return for_java(env, [&] {
    const PartRun::Counters all = object_of<JavaPart>(handle)->run.counters();
    return words_to_java(
        env, std::array{all.rejected_rows, all.dropped_late_rows, all.diverted_late_rows,
                        all.lag_needed, all.keys, all.timers, all.bytes});
  });
}

FLOWJIT_NATIVE(jbyteArray, save)(JNIEnv* env, jclass, jlong handle, jint group) {
  return for_java(env,
                  [&] { return bytes_to_java(env, object_of<JavaPart>(handle)->run.save(group)); });
}

FLOWJIT_NATIVE(jbyteArray, manifest)(JNIEnv* env, jclass, jlong handle) {
  return for_java(env,
                  [&] { return bytes_to_java(env, object_of<JavaPart>(handle)->run.manifest()); });
}

FLOWJIT_NATIVE(void, restoreManifest)(JNIEnv* env, jclass, jlong handle, jbyteArray manifest) {
  for_java(env,
           [&] { object_of<JavaPart>(handle)->run.restore_manifest(bytes_from(env, manifest)); });
}

FLOWJIT_NATIVE(jbyteArray, endRestore)(JNIEnv* env, jclass, jlong handle,
                                       jboolean has_stray_state) {
  return for_java(env, [&] {
    return bytes_to_java(env, object_of<JavaPart>(handle)->run.end_restore(has_stray_state != 0));
  });
}

FLOWJIT_NATIVE(void, restore)(JNIEnv* env, jclass, jlong handle, jint group, jbyteArray snapshot) {
  for_java(env,
           [&] { object_of<JavaPart>(handle)->run.restore(group, bytes_from(env, snapshot)); });
}

}  // namespace flowjit::flink
