//! What `duckdb_functions()` shows of a function.

use std::ptr::{null, null_mut};

use super::ffi::sys::{self, DUCKDB_V2_FUNCTION_PARAMETER_KIND as Kind};
use super::{Factory, Result, TypeId, Value};

/// The type of the NULL that stands in for an omitted argument.
pub(super) const OMITTED_TYPE: &str = "ENUM('omitted')";

/// A function's name, documentation, parameters and result.
pub struct Signature {
    pub(super) name: String,
    description: String,
    example: String,
    parameters: Vec<(&'static str, TypeId, Presence)>,
    result: TypeId,
    pub(super) is_volatile: bool,
}

#[derive(Clone, Copy)]
enum Presence {
    Required,
    DefaultsTo(i32),
    DefaultsToNull,
    Omissible,
    Repeated,
}

impl Signature {
    /// Registering a name again adds an overload.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        example: impl Into<String>,
    ) -> Self {
        let (name, description, example) = (name.into(), description.into(), example.into());
        Self {
            name,
            description,
            example,
            parameters: Vec::new(),
            result: TypeId::Any,
            is_volatile: false,
        }
    }

    fn with(mut self, name: &'static str, id: TypeId, presence: Presence) -> Self {
        self.parameters.push((name, id, presence));
        self
    }

    /// DuckDB casts the argument to `id`, unless that is [`TypeId::Any`].
    pub fn required(self, name: &'static str, id: TypeId) -> Self {
        self.with(name, id, Presence::Required)
    }

    /// Required parameters of one type.
    pub fn typed(self, names: &[&'static str], id: TypeId) -> Self {
        names
            .iter()
            .fold(self, |signature, name| signature.required(name, id))
    }

    /// Required parameters of any type.
    pub fn untyped(self, names: &[&'static str]) -> Self {
        self.typed(names, TypeId::Any)
    }

    /// Adds a parameter that has an integer as its default.
    pub fn optional(self, name: &'static str, id: TypeId, default: i32) -> Self {
        self.with(name, id, Presence::DefaultsTo(default))
    }

    /// A parameter of any type, which is an untyped NULL unless given.
    pub fn nullable(self, name: &'static str) -> Self {
        self.with(name, TypeId::Any, Presence::DefaultsToNull)
    }

    /// A parameter of any type, for which [`super::Bind::given_types`] tells an omitted argument from a NULL.
    pub fn omissible(self, name: &'static str) -> Self {
        self.with(name, TypeId::Any, Presence::Omissible)
    }

    /// Any number of further arguments of any type.
    pub fn repeated(self, name: &'static str) -> Self {
        self.with(name, TypeId::Any, Presence::Repeated)
    }

    /// For a scalar or aggregate whose result has one plain type. It documents that, and the call binds only once.
    pub fn returns(self, result: TypeId) -> Self {
        Self { result, ..self }
    }

    /// For a scalar that has state or side effects. DuckDB then calls it for every row, even with constant arguments.
    pub fn volatile(self) -> Self {
        Self {
            is_volatile: true,
            ..self
        }
    }

    /// Whether the result has the same type in every call.
    pub(super) fn has_fixed_result(&self) -> bool {
        self.result != TypeId::Any
    }

    /// # Safety
    /// Both handles belong to a function that is being built.
    pub(super) unsafe fn declare(
        &self,
        factory: Factory,
        signature: sys::duckdb_v2_function_signature_handle,
        docs: sys::duckdb_v2_function_docs_handle,
    ) -> Result<()> {
        for &(name, id, presence) in &self.parameters {
            let logical_type = factory.plain(id)?;
            let default = match presence {
                Presence::DefaultsTo(integer) => Some(Value::of_integer(factory, integer)?),
                Presence::DefaultsToNull => {
                    Some(Value::null(factory, &factory.parse("\"NULL\"")?)?)
                }
                Presence::Omissible => Some(Value::null(factory, &factory.parse(OMITTED_TYPE)?)?),
                Presence::Required | Presence::Repeated => None,
            };
            let kind = match presence {
                Presence::Repeated => Kind::DUCKDB_V2_FUNCTION_PARAMETER_KIND_POSITIONAL_VARIADIC,
                _ => Kind::DUCKDB_V2_FUNCTION_PARAMETER_KIND_STANDARD,
            };
            let default = default.as_ref().map_or(null_mut(), Value::handle);
            // SAFETY: DuckDB copies the name, the type and the default.
            unsafe {
                call!(duckdb_v2_function_signature_add_parameter(
                    signature,
                    &name.into(),
                    logical_type.handle(),
                    default,
                    kind
                ))
            }?;
        }
        // SAFETY: DuckDB copies the texts, and an example may have no title.
        unsafe {
            call!(duckdb_v2_function_docs_set_description(
                docs,
                &(&self.description).into()
            ))?;
            call!(duckdb_v2_function_docs_add_example(
                docs,
                null(),
                &(&self.example).into()
            ))?;
            call!(duckdb_v2_function_docs_add_category(docs, &"lindel".into()))
        }
    }

    /// # Safety
    /// The handle belongs to a function that is being built.
    pub(super) unsafe fn declare_result(
        &self,
        factory: Factory,
        signature: sys::duckdb_v2_function_signature_handle,
    ) -> Result<()> {
        let result = factory.plain(self.result)?;
        // SAFETY: DuckDB copies the type.
        unsafe {
            call!(duckdb_v2_function_signature_set_return_type(
                signature,
                result.handle()
            ))
        }
    }
}
