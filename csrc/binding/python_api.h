// The few names of CPython's stable ABI and of libtorch_python that the binding uses. Declared
// here, they need no Python headers, and one binding serves every version of Python.
#pragma once

#include <ATen/core/TensorBase.h>

#include <cstddef>
#include <exception>

extern "C" {

struct _object;
using PyObject = _object;

struct PyMethodDef {
  const char* name;
  PyObject* (*function)(PyObject* self, PyObject* const* arguments, std::ptrdiff_t count,
                        PyObject* keywords);
  int flags;
  const char* doc;
};
constexpr int kMethKeywords = 0x2, kMethFastcall = 0x80;

#pragma GCC visibility push(default)
extern PyObject _Py_NoneStruct, _Py_TrueStruct, _Py_FalseStruct;
extern PyObject PyLong_Type, PyFloat_Type, PyList_Type, PyUnicode_Type;

void Py_IncRef(PyObject*);
void Py_DecRef(PyObject*);
void PyErr_Clear();
PyObject* PyObject_Type(PyObject*);
PyObject* PyObject_GetAttr(PyObject*, PyObject* name);
PyObject* PyUnicode_InternFromString(const char*);
const char* PyUnicode_AsUTF8AndSize(PyObject*, std::ptrdiff_t* size);
long long PyLong_AsLongLongAndOverflow(PyObject*, int* overflow);
void* PyLong_AsVoidPtr(PyObject*);
double PyFloat_AsDouble(PyObject*);
std::ptrdiff_t PyTuple_Size(PyObject*);
std::ptrdiff_t PyList_Size(PyObject*);
PyObject* PyList_GetItem(PyObject*, std::ptrdiff_t index);
PyObject* PyCFunction_NewEx(PyMethodDef*, PyObject* self, PyObject* module);
void* PyEval_SaveThread();
void PyEval_RestoreThread(void*);
#pragma GCC visibility pop
}

struct THPDtype;

C10_IMPORT extern PyObject *THPVariableClass, *ParameterClass;
C10_IMPORT PyObject* THPVariable_Wrap(const at::TensorBase&);

namespace torch {
C10_IMPORT THPDtype* getTHPDtype(c10::ScalarType);
C10_IMPORT void translate_exception_to_python(const std::exception_ptr&);
}  // namespace torch
