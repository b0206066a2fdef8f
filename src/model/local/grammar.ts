// llama.cpp's GBNF. The engine can derive one from a schema, but it makes every optional argument required.

/** The part of JSON Schema that tools use. */
export interface Schema {
  type?: string;
  enum?: unknown[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

export interface Field {
  name: string;
  schema: Schema;
  isOptional: boolean;
}

/** The required ones first. */
export function fieldsOf({ properties = {}, required = [] }: Schema): Field[] {
  return Object.entries(properties)
    .map(([name, schema]) => ({ name, schema, isOptional: !required.includes(name) }))
    .sort((one, other) => Number(one.isOptional) - Number(other.isOptional));
}

export const JSON_RULES = String.raw`string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,14})
number ::= integer ("." [0-9]{1,15})?
boolean ::= "true" | "false"`;

export const literal = (text: string) => JSON.stringify(text);
export const anyOf = (rules: string[]) => `(${rules.join(' | ')})`;

function membersRule(fields: Field[]): string {
  const member = ({ name, schema }: Field) => `${literal(`"${name}": `)} ${valueRule(schema)}`;
  const later = (field: Field) => `(", " ${member(field)})${field.isOptional ? '?' : ''}`;
  const startingAt = (first: Field, index: number) => [member(first), ...fields.slice(index + 1).map(later)].join(' ');
  const [first] = fields;
  if (!first) return '';
  return first.isOptional ? `${anyOf(fields.map(startingAt))}?` : startingAt(first, 0);
}

export function valueRule(schema: Schema): string {
  const { type = 'string', items = {} } = schema;
  if (schema.enum) return anyOf(schema.enum.map((value) => literal(JSON.stringify(value))));
  if (type === 'array') return `"[" (${valueRule(items)} (", " ${valueRule(items)})*)? "]"`;
  if (type === 'object') return `"{" ${membersRule(fieldsOf(schema))} "}"`;
  return type;
}
