// Tells a placement's pickers which contract it is under, so that they offer that advertiser's.
django.jQuery.ajaxPrefilter((request) => {
  const contract = document.getElementById("id_contract")?.value;
  if (contract && request.url.endsWith("/autocomplete/")) {
    request.url += `?contract=${encodeURIComponent(contract)}`;
  }
});
