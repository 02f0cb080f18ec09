// A stream's short way with one dict: through ctypes and Arrow it would take five times as long.
// `_row.py` says what each column takes and gives. The call keeps the GIL, so no fork finds it
// under way.

#include <Python.h>

#include <cmath>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "base/arithmetic.h"
#include "flowjit/frames.h"

namespace {

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Object = std::unique_ptr<PyObject, Release>;

// Python has an exception set.
struct Raised {};

Object owned(PyObject* made) {
  if (made == nullptr) throw Raised();
  return Object(made);
}

Object shared(PyObject* borrowed) { return Object(Py_NewRef(borrowed)); }
PyObject* item(PyObject* tuple, Py_ssize_t index) { return PyTuple_GetItem(tuple, index); }

Object call(PyObject* function, PyObject* argument) {
  return owned(PyObject_CallFunctionObjArgs(function, argument, nullptr));
}

// False if it needs the long way.
bool pack(PyObject* plain, bool is_time, flowjit_value& value) {
  if (PyBool_Check(plain)) {
    value = {{FLOWJIT_BOOL}, {plain == Py_True ? 1 : 0}};
  } else if (PyLong_CheckExact(plain)) {
    int overflow = 0;
    value = {{is_time ? FLOWJIT_TIME : FLOWJIT_INT},
             {PyLong_AsLongLongAndOverflow(plain, &overflow)}};
    return overflow == 0;
  } else if (PyFloat_CheckExact(plain)) {
    value.as.real = PyFloat_AsDouble(plain);
    value.type.kind = std::isnan(value.as.real) ? FLOWJIT_NULL : FLOWJIT_FLOAT;
  } else if (PyUnicode_CheckExact(plain)) {
    Py_ssize_t size = 0;
    const char* const text = PyUnicode_AsUTF8AndSize(plain, &size);
    value.type.kind = FLOWJIT_STRING;
    value.as.text = {text, static_cast<size_t>(size)};
    if (text == nullptr) PyErr_Clear();
    return text != nullptr;
  } else {
    return false;
  }
  return true;
}

// `kept` holds the texts that the values point to.
bool pack_row(PyObject* takers, PyObject* row, std::span<flowjit_value> values,
              std::vector<Object>& kept) {
  enum : uint8_t { kName, kPlainType, kConvert, kIsTime, kMayBeAbsent };
  for (size_t index = 0; index < values.size(); ++index) {
    PyObject* const taker = item(takers, static_cast<Py_ssize_t>(index));
    if (taker == Py_None) continue;
    PyObject* const given = PyDict_GetItemWithError(row, item(taker, kName));
    if (given == nullptr && PyErr_Occurred() != nullptr) throw Raised();
    if (given == nullptr && item(taker, kMayBeAbsent) != Py_True) return false;
    if (given == nullptr || given == Py_None) continue;
    kept.push_back(shared(given));
    if (reinterpret_cast<PyObject*>(Py_TYPE(given)) != item(taker, kPlainType)) {
      kept.back() = call(item(taker, kConvert), given);
    }
    if (!pack(kept.back().get(), item(taker, kIsTime) == Py_True, values[index])) return false;
  }
  return true;
}

struct FreeBatch {
  void operator()(ArrowArray* batch) const {
    if (batch->release != nullptr) batch->release(batch);
    delete batch;
  }
};
using Batch = std::unique_ptr<ArrowArray, FreeBatch>;

bool is_null(const ArrowArray& column, int64_t row) {
  return column.n_buffers == 0 ||
         (column.buffers[0] != nullptr && !flowjit::bit_at(column.buffers[0], row));
}

// `format` starts the column's Arrow format. A time is an int, and a decimal its bytes.
Object value_at(const ArrowArray& column, long format, int64_t row) {
  const auto* const words = static_cast<const int64_t*>(column.buffers[1]);
  switch (format) {
    case 'b':
      return shared(flowjit::bit_at(words, row) ? Py_True : Py_False);
    case 'g':
      return owned(PyFloat_FromDouble(static_cast<const double*>(column.buffers[1])[row]));
    case 'U':
      return owned(PyUnicode_DecodeUTF8(static_cast<const char*>(column.buffers[2]) + words[row],
                                        words[row + 1] - words[row], nullptr));
    case 'd':
      return owned(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(words + 2 * row), 16));
    default:
      return owned(PyLong_FromLongLong(words[row]));
  }
}

bool is_never_missing(PyObject* value) {
  return PyLong_CheckExact(value) || PyUnicode_CheckExact(value) ||
         (PyFloat_CheckExact(value) && !std::isnan(PyFloat_AsDouble(value)));
}

Object result_at(PyObject* givers, const ArrowArray& batch, int64_t row, PyObject* pushed) {
  enum : uint8_t { kLabel, kColumn, kFormat, kSource, kConvert };
  Object result = owned(PyDict_New());
  for (Py_ssize_t index = 0; index < PyTuple_Size(givers); ++index) {
    PyObject* const giver = item(givers, index);
    Object value = shared(Py_None);
    if (item(giver, kColumn) != Py_None) {
      const ArrowArray& column = *batch.children[PyLong_AsLong(item(giver, kColumn))];
      if (!is_null(column, row)) value = value_at(column, PyLong_AsLong(item(giver, kFormat)), row);
    } else if (PyObject* const given = PyDict_GetItem(pushed, item(giver, kSource))) {
      value = shared(given);
    }
    const bool is_settled = value.get() == Py_None ||
                            (item(giver, kColumn) == Py_None && is_never_missing(value.get()));
    if (!is_settled && item(giver, kConvert) != Py_None) {
      value = call(item(giver, kConvert), value.get());
    }
    if (PyDict_SetItem(result.get(), item(giver, kLabel), value.get()) != 0) throw Raised();
  }
  return result;
}

bool has_values(const ArrowArray& batch, PyObject* columns) {
  for (Py_ssize_t index = 0; index < PyTuple_Size(columns); ++index) {
    const ArrowArray& column = *batch.children[PyLong_AsLong(item(columns, index))];
    for (int64_t row = 0; row < batch.length; ++row) {
      if (!is_null(column, row)) return true;
    }
  }
  return false;
}

Object as_capsules(std::span<Batch> batches) {
  Object capsules = owned(PyTuple_New(std::ssize(batches)));
  for (Py_ssize_t index = 0; index < std::ssize(batches); ++index) {
    Object capsule = owned(PyCapsule_New(batches[index].get(), "arrow_array", [](PyObject* freed) {
      FreeBatch()(static_cast<ArrowArray*>(PyCapsule_GetPointer(freed, "arrow_array")));
    }));
    std::ignore = batches[index].release();
    PyTuple_SetItem(capsules.get(), index, capsule.release());
  }
  return capsules;
}

// A list of dicts; or a tuple of Arrow batches, if they need more than the givers can do.
Object pull(flowjit_instance* instance, size_t output, PyObject* shape, PyObject* pushed) {
  enum : uint8_t { kGivers, kExtras };
  std::vector<Batch> batches;
  bool is_plain = true;
  for (ArrowArray batch{}; flowjit_pull(instance, output, &batch);) {
    batches.emplace_back(new ArrowArray(batch));
    is_plain = is_plain && shape != Py_None && !has_values(batch, item(shape, kExtras));
  }
  if (!is_plain) return as_capsules(batches);
  Object results = owned(PyList_New(0));
  for (const Batch& batch : batches) {
    for (int64_t row = 0; row < batch->length; ++row) {
      if (PyList_Append(results.get(),
                        result_at(item(shape, kGivers), *batch, row, pushed).get()) != 0)
        throw Raised();
    }
  }
  return results;
}

Object push(std::span<PyObject* const> arguments) {
  enum : uint8_t { kInstance, kInput, kTakers, kShapes, kRow, kClock };
  auto* const instance = static_cast<flowjit_instance*>(PyLong_AsVoidPtr(arguments[kInstance]));
  std::vector<flowjit_value> values(PyTuple_Size(arguments[kTakers]));
  std::vector<Object> kept;
  kept.reserve(values.size());
  if (!pack_row(arguments[kTakers], arguments[kRow], values, kept)) return shared(Py_None);

  flowjit_error* error = nullptr;
  const bool is_offered =
      arguments[kClock] == Py_None ||
      flowjit_advance_clock(instance, PyLong_AsLongLong(arguments[kClock]), &error) == FLOWJIT_OK;
  if (is_offered) {
    flowjit_push_rows(instance, PyLong_AsSize_t(arguments[kInput]), 0, values.data(), values.size(),
                      1, &error);
  }
  std::unique_ptr<flowjit_error, decltype(&flowjit_error_free)> failure(error, flowjit_error_free);
  const Py_ssize_t count = PyTuple_Size(arguments[kShapes]);
  Object outputs = owned(PyTuple_New(count));
  bool is_plain = error == nullptr;
  for (Py_ssize_t output = 0; output < count; ++output) {
    Object results = pull(instance, output, item(arguments[kShapes], output), arguments[kRow]);
    is_plain = is_plain && PyList_CheckExact(results.get());
    PyTuple_SetItem(outputs.get(), output, results.release());
  }
  const Object news = owned(PyLong_FromLong(is_plain ? flowjit_news(instance) : -1L));
  const Object address = owned(PyLong_FromVoidPtr(error));
  Object outcome = owned(
      PyTuple_Pack(4, outputs.get(), news.get(), address.get(), is_offered ? Py_True : Py_False));
  std::ignore = failure.release();
  return outcome;
}

PyObject* push_row(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  try {
    return push({arguments, static_cast<size_t>(count)}).release();
  } catch (const Raised&) {
    return nullptr;
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): Python looks for this name.
PyMODINIT_FUNC PyInit_flowjit_rows() {
  static PyMethodDef methods[] = {
      {"push", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(push_row)),
       METH_FASTCALL},
      {}};
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, "flowjit_rows", nullptr, 0, methods};
  return PyModuleDef_Init(&module);
}
