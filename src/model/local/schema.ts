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
