// The library beside this file is the npm package's own, unchanged, in the version that examples/package.json names.
export * from "../../../../../../../examples/node_modules/lightweight-charts";
