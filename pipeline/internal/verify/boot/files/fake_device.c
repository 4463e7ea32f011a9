// SPDX-License-Identifier: GPL-2.0
// Gives QEMU's test device another vendor and class, so that a driver stays
// loaded with no hardware. It is only for verify's guests.
#include <linux/module.h>
#include <linux/pci.h>

static uint vendor, class;
module_param(vendor, uint, 0);
module_param(class, uint, 0);

static int __init fake_device_init(void)
{
	struct pci_dev *device = pci_get_device(0x1b36, 0x0005, NULL);

	if (!device)
		return -ENODEV;
	device->vendor = vendor;
	device->class = class;
	pci_dev_put(device);
	return 0;
}
module_init(fake_device_init);
MODULE_DESCRIPTION("Fakes a PCI device");
MODULE_LICENSE("GPL");
