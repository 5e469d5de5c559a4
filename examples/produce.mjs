import { Redis } from "ioredis";

const redis = new Redis(process.env.TICKLANE_REDIS ?? "redis://127.0.0.1:6379");
/** @type {{symbol: string, price: string, size: number, time: number}[]} */
const trades = [
  { symbol: "BBCA", price: "9875", size: 100, time: Date.now() },
  { symbol: "TLKM", price: "2500", size: 300, time: Date.now() },
  { symbol: "BBCA", price: "9900", size: 200, time: Date.now() },
];
await redis.xadd("market-updates", "*", "ticks", JSON.stringify(trades), "event_id", "node-1");
await redis.quit();
