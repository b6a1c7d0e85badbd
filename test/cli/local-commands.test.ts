let folder: string;
let hosts: string;
