// One ad as an element: loaded out of sight, then watched while it is shown.

import { sleep } from "./clock.js";
import { sourceOf } from "./media.js";
import { isOnAir } from "./playlist.js";

const LOAD_MS = 10 * 1000;
const TICK_MS = 200;
const STALL_MS = 5000;

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export class Slide {
  constructor(ad) {
    this.ad = ad;
    this.isVideo = ad.media_type === "video";
    this.picture = this.isVideo
      ? element("video", { muted: true, loop: true, playsInline: true, preload: "auto" })
      : element("img", { alt: ad.title || "" });
    const foot = element("div", { className: "ad-foot" });
    if (ad.caption) foot.append(element("div", { className: "ad-caption", textContent: ad.caption }));
    if (ad.qr) foot.append(element("img", { className: "ad-qr", src: ad.qr, alt: ad.link_url }));
    this.frame = element("div", { className: "ad-frame" });
    this.frame.dataset.placement = ad.placement_id;
    this.frame.append(this.picture, foot);
  }

  /** Resolves once there is a picture to show. */
  async load() {
    const { picture } = this;
    const source = await sourceOf(this.ad.url);
    await new Promise((resolve, reject) => {
      setTimeout(() => reject(new Error(`No picture after ${LOAD_MS / 1000} seconds.`)), LOAD_MS);
      picture.onerror = () => reject(this.fault());
      picture.onload = picture.onloadeddata = resolve;
      picture.src = source;
    });
    if (this.isVideo && !picture.videoWidth) throw new Error("The video's picture cannot be decoded.");
  }

  /** True if it was in view for all its seconds. Throws if the file fails on the way. */
  async watch() {
    if (this.isVideo) this.picture.play().catch(console.warn); // It then counts as stalled.
    let [left, stalled, before, position] = [this.ad.seconds * 1000, 0, performance.now(), 0];
    while (left > 0) {
      await sleep(Math.min(TICK_MS, left + TICK_MS / 10));
      const step = performance.now() - before;
      before += step;
      // So long a step means that the device slept or froze.
      if (document.hidden || step > STALL_MS || !isOnAir(this.ad)) return false;
      if (this.picture.error) throw this.fault();
      const isStill = this.isVideo && this.picture.currentTime === position;
      position = this.picture.currentTime;
      stalled = isStill ? stalled + step : 0;
      if (stalled > STALL_MS) throw new Error("The video stopped moving.");
      if (!isStill) left -= step;
    }
    return true;
  }

  /** Frees the file and the decoder: the page stays open for months. */
  dispose() {
    this.frame.remove();
    URL.revokeObjectURL(this.picture.src);
    if (!this.isVideo) return; // Chromium never frees an image that loses its src outside the page.
    this.picture.removeAttribute("src");
    this.picture.load();
  }

  fault() {
    const isKept = this.picture.src.startsWith("blob:");
    const cause = isKept ? "The file cannot be decoded." : "The file cannot be fetched or decoded.";
    const { error } = this.picture;
    return new Error(`${cause} ${error ? error.message : ""}`.trim());
  }
}
