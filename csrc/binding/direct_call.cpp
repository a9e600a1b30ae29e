// A builtin that hands plain arguments straight to the dispatcher. torch.ops reaches the same
// place through a general parser, which takes longer than all the rest of a small call.
#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <unordered_map>

#include "binding/checks.h"
#include "binding/python_api.h"

namespace strictops::binding {
namespace direct {

using c10::IValue;
using c10::TypeKind;

struct Parameter {
  TypeKind kind;
  bool is_optional;
};

struct Overload {
  c10::OperatorHandle op;
  bool takes_out;
  std::vector<Parameter> parameters;
};

// Set once, before the builtin exists.
std::unordered_map<Name, std::vector<Overload>> overloads;
std::vector<std::pair<const void*, at::ScalarType>> dtypes;
PyObject* impl_attribute;

void find_overloads() {
  constexpr Name kPrefix = "strictops::";
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    if (!name.name.starts_with(kPrefix)) continue;
    const c10::OperatorHandle op = dispatcher.findSchema(name).value();
    const c10::FunctionSchema& schema = op.schema();
    const auto is_tensor = [](const c10::Argument& a) {
      return a.type() == c10::TensorType::get();
    };
    if (schema.arguments().empty() || schema.returns().size() > 1 ||
        !std::ranges::all_of(schema.returns(), is_tensor))
      continue;
    Overload overload{op, schema.arguments().back().is_out(), {}};
    for (const c10::Argument& argument : schema.arguments()) {
      const auto* optional = argument.real_type()->castRaw<c10::OptionalType>();
      const c10::TypePtr& type = optional ? optional->getElementType() : argument.real_type();
      const bool is_other_list =
          type->kind() == TypeKind::ListType && *type != *c10::ListType::ofTensors();
      overload.parameters.push_back(
          {is_other_list ? TypeKind::AnyListType : type->kind(), optional != nullptr});
    }
    overloads[Name(schema.name()).substr(kPrefix.size())].push_back(std::move(overload));
  }
}

PyObject* new_reference(PyObject* object) {
  Py_IncRef(object);
  return object;
}

PyObject* type_of(PyObject* object) {
  PyObject* type = PyObject_Type(object);
  Py_DecRef(type);
  return type;
}

std::optional<Name> text_of(PyObject* string) {
  std::ptrdiff_t size;
  if (const char* text = PyUnicode_AsUTF8AndSize(string, &size)) return Name(text, size);
  PyErr_Clear();
  return std::nullopt;
}

// A value and its type in a schema. Subclasses could mean something else, and are left out.
struct Argument {
  IValue value;
  TypeKind kind = TypeKind::AnyType;

  bool suits(const Parameter& parameter) const {
    if (kind == TypeKind::NoneType) return parameter.is_optional;
    if (parameter.kind != TypeKind::NumberType) return parameter.kind == kind;
    return kind == TypeKind::IntType || kind == TypeKind::FloatType || kind == TypeKind::BoolType;
  }
};

Argument tensor_argument(PyObject* object) {
  PyObject* address = PyObject_GetAttr(object, impl_attribute);
  if (!address) return PyErr_Clear(), Argument{};
  auto* impl = static_cast<c10::TensorImpl*>(PyLong_AsVoidPtr(address));
  Py_DecRef(address);
  return {Tensor(c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>::reclaim_copy(impl)),
          TypeKind::TensorType};
}

bool is_plain_tensor(PyObject* type) { return type == THPVariableClass || type == ParameterClass; }

Argument tensors_argument(PyObject* list) {
  c10::List<Tensor> tensors;
  tensors.reserve(PyList_Size(list));
  for (std::ptrdiff_t i = 0; i < PyList_Size(list); ++i) {
    PyObject* item = PyList_GetItem(list, i);
    Argument tensor = is_plain_tensor(type_of(item)) ? tensor_argument(item) : Argument{};
    if (tensor.kind != TypeKind::TensorType) return {};
    tensors.push_back(std::move(tensor.value).toTensor());
  }
  return {std::move(tensors), TypeKind::ListType};
}

Argument argument_of(PyObject* object) {
  if (object == &_Py_NoneStruct) return {IValue(), TypeKind::NoneType};
  if (object == &_Py_TrueStruct || object == &_Py_FalseStruct)
    return {object == &_Py_TrueStruct, TypeKind::BoolType};
  PyObject* type = type_of(object);
  if (is_plain_tensor(type)) return tensor_argument(object);
  if (type == &PyList_Type) return tensors_argument(object);
  if (type == &PyFloat_Type) return {PyFloat_AsDouble(object), TypeKind::FloatType};
  if (type == &PyLong_Type) {
    int overflow;
    const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow ? Argument{} : Argument{value, TypeKind::IntType};
  }
  if (type == &PyUnicode_Type) {
    const std::optional<Name> text = text_of(object);
    return text ? Argument{*text, TypeKind::StringType} : Argument{};
  }
  for (const auto& [dtype, scalar_type] : dtypes) {
    if (object == dtype) return {scalar_type, TypeKind::ScalarTypeType};
  }
  return {};
}

Tensor run(const c10::OperatorHandle& op, c10::ArrayRef<Argument> arguments) {
  // Copies: whoever drops the last C++ reference to a tensor needs the GIL.
  torch::jit::Stack stack;
  stack.reserve(arguments.size());
  for (const Argument& argument : arguments) stack.push_back(argument.value);
  std::exception_ptr failure;
  void* thread = PyEval_SaveThread();
  try {
    op.callBoxed(stack);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  PyEval_RestoreThread(thread);
  if (failure) std::rethrow_exception(failure);
  return stack.empty() ? Tensor() : std::move(stack.back()).toTensor();
}

std::optional<Tensor> try_overloads(const std::vector<Overload>& candidates,
                                    c10::ArrayRef<PyObject*> objects, PyObject* out) {
  c10::SmallVector<Argument, 8> arguments;
  for (PyObject* object : objects) arguments.push_back(argument_of(object));
  if (out) {
    // `out` takes the place of a mask's dtype, if that is still the default.
    if (!arguments.empty() && arguments.back().kind == TypeKind::ScalarTypeType &&
        arguments.back().value.toScalarType() == at::kBool)
      arguments.pop_back();
    arguments.push_back(argument_of(out));
  }
  for (const Overload& overload : candidates) {
    if (overload.takes_out == (out != nullptr) &&
        std::ranges::equal(arguments, overload.parameters, &Argument::suits))
      return run(overload.op, arguments);
  }
  return std::nullopt;
}

// call_directly(name, *arguments, out=None) in _native.py.
PyObject* call(PyObject*, PyObject* const* objects, std::ptrdiff_t count, PyObject* keywords) try {
  const auto found = overloads.find(count > 0 ? text_of(objects[0]).value_or("") : "");
  TORCH_CHECK(found != overloads.end(),
              "expected the name of an op that returns one tensor or nothing");
  if (!at::impl::torch_function_mode_enabled()) {
    const bool has_out =
        keywords && PyTuple_Size(keywords) > 0 && objects[count] != &_Py_NoneStruct;
    const c10::ArrayRef<PyObject*> arguments(objects + 1, count - 1);
    if (std::optional<Tensor> result =
            try_overloads(found->second, arguments, has_out ? objects[count] : nullptr))
      return result->defined() ? THPVariable_Wrap(*result) : new_reference(&_Py_TrueStruct);
  }
  return new_reference(&_Py_NoneStruct);
} catch (const std::exception&) {
  torch::translate_exception_to_python(std::current_exception());
  return nullptr;
}

}  // namespace direct
}  // namespace strictops::binding

// For the Python package, which calls it once, through ctypes and with the GIL.
extern "C" C10_EXPORT PyObject* strictops_direct_call() {
  using namespace strictops;
  using namespace binding::direct;
  static PyMethodDef definition = [] {
    find_overloads();
#define X(id, T, scalar_type, name) at::ScalarType::scalar_type,
    for (const at::ScalarType type : {STRICTOPS_DTYPES(X)})
      dtypes.emplace_back(torch::getTHPDtype(type), type);
#undef X
    impl_attribute = PyUnicode_InternFromString("_cdata");
    return PyMethodDef{"call_directly", call, kMethFastcall | kMethKeywords, nullptr};
  }();
  return PyCFunction_NewEx(&definition, nullptr, nullptr);
}
